package rounds

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/recovery"
	"cbq/tasks"
)

// lostSend is a click that the ledger knows only from a browser's note. It waits for its job to come up.
type lostSend struct {
	ledger.Commit
	Lane string `json:"lane"`
	// Earlier are the job's lost clicks before this one, oldest first.
	Earlier []ledger.Commit `json:"earlier,omitempty"`
}

// namedInJournal is how many lost jobs the journal's entry lists.
const namedInJournal = 50

// CatchUp brings a lane level with the browser's notes, which come oldest first. From then on no lane opens
// a round for a job that was, or may have been, sent since the ledger's copy was made: see Adopt. It returns
// those jobs, and the ids of sent jobs that the ledger has lost.
func CatchUp(ctx context.Context, l *ledger.Ledger, name string, commits []ledger.Commit) (doubted, lost []string, err error) {
	epoch, err := l.Epoch(ctx)
	if err != nil {
		return nil, nil, err
	}
	err = l.Step(ctx, "catch-up", func(t *ledger.Tx) error {
		doubted, lost = nil, nil
		lane, err := t.Lane(name)
		if err != nil || len(commits) == 0 || !lane.Behind(commits[len(commits)-1]) {
			return err
		}
		latest := commits[len(commits)-1]
		open, err := completeOpenRound(t, name, commits)
		if err != nil {
			return err
		}
		unknown := slices.DeleteFunc(slices.Clone(commits), func(c ledger.Commit) bool { return !lane.Behind(c) || c.Round == open.Round })
		if commits[0].Count > lane.Dispatches+1 {
			if doubted, err = doubtUnnoted(t, name, lane.Policy.Pool, commits[0]); err != nil {
				return err
			}
		}
		known, gone, err := keepLostSends(t, name, unknown)
		if err != nil {
			return err
		}
		if doubted, lost = append(doubted, known...), gone; lane.Behind(open) {
			doubted = append(doubted, open.Job)
		}
		lane.Dispatches, lane.LastDispatch = latest.Count, latest.Round
		t.JournalLane(name, "ledger_caught_up", fmt.Sprintf("%d jobs in doubt; %d lost: %s",
			len(doubted), len(lost), strings.Join(lost[:min(len(lost), namedInJournal)], " ")))
		return lanes.SuspectPeers(t, name, lane.Policy.Pool, latest.Peers, epoch)
	})
	return doubted, lost, err
}

// completeOpenRound gives the round that was open in the ledger's copy what its note tells: that it was clicked, and
// in which chat. It returns that note, which is then spent, and must not pass to a job that asks the same anew.
func completeOpenRound(t *ledger.Tx, lane string, commits []ledger.Commit) (note ledger.Commit, err error) {
	head, err := t.Ledger.Unsettled(t.Ctx, lane)
	if head == nil {
		return note, err
	}
	job, err := t.Job(head.ID)
	if err != nil || job.OpenRound() == nil {
		return note, err
	}
	round := job.OpenRound()
	at := slices.IndexFunc(commits, func(c ledger.Commit) bool { return c.Round == round.ID })
	if at < 0 {
		return note, nil
	}
	note, job.Attempt.Document = commits[at], "" // later clicks have taken this one's place in that document
	if job.Attempt.NewChat && round.ConversationID == "" {
		job.Attempt.Candidate = cmp.Or(note.ConversationID, job.Attempt.Candidate)
	}
	if round.State != tasks.RoundPrepared {
		return note, nil
	}
	round.State, round.DispatchedAt = tasks.RoundDispatching, &t.Now
	return note, noteAdopted(t, job, round)
}

func noteAdopted(t *ledger.Tx, job *ledger.Record, round *tasks.Round) error {
	t.Journal(job, "round_adopted", "The browser sent this prompt, or may have, after the copy of Redis now in use was made.")
	if round.Stage != 0 {
		return recovery.SpendStage(t, job, round)
	}
	return nil
}

// keepLostSends files each note under its job, and under its request for any job that takes that one's place.
func keepLostSends(t *ledger.Tx, lane string, commits []ledger.Commit) (known, lost []string, err error) {
	ids := make([]string, len(commits))
	for i, commit := range commits {
		ids[i] = commit.Job
	}
	if _, err := t.LoadJobs(ids); err != nil {
		return nil, nil, err
	}
	earlier := map[string][]ledger.Commit{}
	for _, commit := range commits {
		note := packed.JSON(lostSend{commit, lane, earlier[commit.Job]})
		earlier[commit.Job] = append(earlier[commit.Job], commit)
		if t.JobByID[commit.Job] != nil {
			known = append(known, commit.Job)
			t.SetField(keys.LostSends, commit.Job, note)
		} else {
			lost = append(lost, commit.Job)
		}
		if commit.Request != "" {
			t.SetField(keys.LostSends, commit.Request, note)
		}
	}
	return slices.Compact(known), slices.Compact(lost), nil
}

// doubtUnnoted stands in for notes that the browser no longer has: any unfinished job ahead of the first
// noted one may have been sent.
func doubtUnnoted(t *ledger.Tx, lane, pool string, first ledger.Commit) (doubted []string, err error) {
	unfinished := slices.DeleteFunc(slices.Clone(tasks.Statuses()), tasks.Status.Ended)
	for r, err := range t.Ledger.Jobs(t.Ctx, ledger.Filter{Lanes: []string{lane, ledger.PoolLane(pool)}, Statuses: unfinished}) {
		if err != nil {
			return nil, err
		}
		if r.OneOff() {
			continue
		}
		if r.ID == first.Job || first.Request != "" && r.RequestHash() == first.Request {
			break
		}
		if r.Kind == tasks.KindPrompt {
			for _, field := range lostSendFields(r) {
				t.Write("HSETNX", keys.LostSends, field, packed.JSON(lostSend{Commit: ledger.Commit{Job: r.ID}, Lane: lane})) // another lane's note tells more
			}
			doubted = append(doubted, r.ID)
		}
	}
	return doubted, nil
}

// lostSendFields are the names under which a lost send of the job would be filed, the more telling first.
func lostSendFields(r *ledger.Record) []string { return []string{cmp.Or(r.RequestHash(), r.ID), r.ID} }

// lostSendOf returns the send of this job that a browser remembers and the ledger has yet to adopt, or nil.
func lostSendOf(t *ledger.Tx, job *ledger.Record) (*lostSend, error) {
	if err := t.ReadFields(keys.LostSends, lostSendFields(job)); err != nil {
		return nil, err
	}
	for _, field := range lostSendFields(job) {
		send, err := ledger.DecodeField[*lostSend](t, keys.LostSends, field, nil)
		if send == nil && err == nil {
			continue
		} else if err != nil || send.Job == job.ID || send.ConversationID == "" || job.Repairs > 0 && len(send.Earlier) > 0 && send.Earlier[0].NewChat && !job.FollowsUp() {
			return send, err
		}
		// What another job sent to another conversation is not this request, and its note stays for that job.
		if c, err := t.Conversation(job.ConversationKey); err != nil || c.ID == send.ConversationID || c.ID == "" && send.NewChat {
			return send, err
		}
	}
	return nil, nil
}

// Adopt gives a job the round that a browser remembers and the ledger had lost, as a crash after the click
// would have left it: it can then be settled, and not sent. A job of a pool first goes to that browser's lane.
// Adopt reports whether there was such a send, in which case the job must be read again.
func Adopt(ctx context.Context, l *ledger.Ledger, r *ledger.Record) (found bool, err error) {
	if r.OpenRound() != nil {
		return false, nil
	}
	if send, err := lostSendOf(l.Begin(ctx), r); send == nil || err != nil {
		return false, err
	}
	return true, l.OnJob(ctx, "adopt", &ledger.Record{Job: tasks.Job{ID: r.ID}}, func(t *ledger.Tx, job *ledger.Record) error {
		send, err := lostSendOf(t, job)
		if send == nil || err != nil || job.OpenRound() != nil {
			return err
		}
		c, err := t.Conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if job.Pool != "" && c.ID == "" && job.Lane != send.Lane {
			return handOver(t, c, send.Lane)
		}
		t.Write("HDEL", keys.LostSends, lostSendFields(job)[0], job.ID)
		if job.Repairs > 0 && len(send.Earlier) > 0 { // each round is settled in turn, or its repair would be sent again
			t.Write("HSET", keys.LostSends, lostSendFields(job)[0], packed.JSON(lostSend{send.Commit, send.Lane, send.Earlier[1:]}))
			send.Commit = send.Earlier[0]
		}
		return adopt(t, job, c, send.Commit)
	})
}

func adopt(t *ledger.Tx, job *ledger.Record, c *ledger.Conversation, commit ledger.Commit) error {
	settled := slices.ContainsFunc(job.Rounds, func(round tasks.Round) bool { return round.ID == commit.Round && round.AcceptedAt != nil })
	if orphan := c.ID == "" && c.FirstJob != job.ID; settled || orphan {
		return nil
	}
	job.Attempt, job.ConversationID = ledger.Attempt{NewChat: c.ID == ""}, c.ID
	switch {
	case c.ID == "" && commit.NewChat:
		job.Attempt.Candidate = commit.ConversationID
	case c.ID == commit.ConversationID:
		job.Attempt.Baseline = commit.Baseline
	}
	round := addRound(t, job, tasks.RoundDispatching)
	round.DispatchedAt = &t.Now
	return cmp.Or(noteAdopted(t, job, round), t.Move(job, tasks.StatusRunning, "", "", "job_started"))
}

// handOver moves a conversation that has not been started, and its jobs, to another lane of its pool.
func handOver(t *ledger.Tx, c *ledger.Conversation, lane string) (err error) {
	t.ChangedLanes[c.Lane], c.Lane = true, lane
	t.Unissued, err = t.Unfinished(c.Key)
	for _, job := range t.Unissued {
		job.Lane = lane
		t.Journal(job, "job_assigned", "It goes to lane "+lane+", whose browser has started its conversation.")
	}
	return err
}
