package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// Commit is the browser's own note of one click on Send.
type Commit struct {
	Count          int64    `json:"-"` // what Dispatch returned
	Job            string   `json:"job"`
	Request        string   `json:"-"` // the job's RequestHash
	Round          string   `json:"round"`
	ConversationID string   `json:"conversation,omitempty"` // empty for a new chat that had no id yet
	NewChat        bool     `json:"new_chat,omitempty"`
	Baseline       Turn     `json:"baseline,omitzero"`
	Peers          []string `json:"-"` // the other lanes of the lane's pool
}

// lostSend is a click that the ledger knows only from a browser's note. It waits for its job to come up.
type lostSend struct {
	Commit
	Lane string `json:"lane"`
	// Earlier are the job's lost clicks before this one, oldest first.
	Earlier []Commit `json:"earlier,omitempty"`
}

// RequestHash names a job that has a key by what it asks for, so that it is known again if it is lost and
// enqueued anew. It is empty for a job without a key.
func (r *Record) RequestHash() string {
	if r.Key == "" {
		return ""
	}
	return r.hashRequest(r.rowKey())
}

func (r *Record) hashRequest(key string) string {
	parts := []string{key, r.PromptSHA256, r.ModelRequested}
	for _, file := range r.Attachments {
		parts = append(parts, file.SHA256)
	}
	return digest([]byte(packed.JSON(parts)))[:24]
}

// Behind reports whether the browser has made a click that the lane knows nothing of.
func (l Lane) Behind(latest Commit) bool {
	return latest.Count > l.Dispatches || latest.Count > 0 && latest.Count == l.Dispatches && latest.Round != l.LastDispatch
}

// namedInJournal is how many lost jobs the journal's entry lists.
const namedInJournal = 50

// CatchUp brings a lane level with the browser's notes, which come oldest first. From then on no lane opens
// a round for a job that was, or may have been, sent since the ledger's copy was made: see Adopt. It returns
// those jobs, and the ids of sent jobs that the ledger has lost.
func (l *Ledger) CatchUp(ctx context.Context, name string, commits []Commit) (doubted, lost []string, err error) {
	epoch, err := l.Epoch(ctx)
	if err != nil {
		return nil, nil, err
	}
	err = l.step(ctx, "catch-up", func(t *tx) error {
		doubted, lost = nil, nil
		lane, err := t.lane(name)
		if err != nil || len(commits) == 0 || !lane.Behind(commits[len(commits)-1]) {
			return err
		}
		latest := commits[len(commits)-1]
		unknown := slices.DeleteFunc(slices.Clone(commits), func(c Commit) bool { return !lane.Behind(c) })
		if commits[0].Count > lane.Dispatches+1 {
			if doubted, err = t.doubtUnnoted(name, lane.Policy.Pool, commits[0]); err != nil {
				return err
			}
		}
		known, gone, err := t.keepLostSends(name, unknown)
		if err != nil {
			return err
		}
		doubted, lost = append(doubted, known...), gone
		lane.Dispatches, lane.LastDispatch = latest.Count, latest.Round
		t.journalLane(name, "ledger_caught_up", fmt.Sprintf("%d jobs in doubt; %d lost: %s",
			len(doubted), len(lost), strings.Join(lost[:min(len(lost), namedInJournal)], " ")))
		return t.suspectPeers(name, lane.Policy.Pool, latest.Peers, epoch)
	})
	return doubted, lost, err
}

// keepLostSends files each note under its job, and under its request for any job that takes that one's place.
func (t *tx) keepLostSends(lane string, commits []Commit) (known, lost []string, err error) {
	ids := make([]string, len(commits))
	for i, commit := range commits {
		ids[i] = commit.Job
	}
	if _, err := t.loadJobs(ids); err != nil {
		return nil, nil, err
	}
	earlier := map[string][]Commit{}
	for _, commit := range commits {
		note := packed.JSON(lostSend{commit, lane, earlier[commit.Job]})
		earlier[commit.Job] = append(earlier[commit.Job], commit)
		if t.jobByID[commit.Job] != nil {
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
func (t *tx) doubtUnnoted(lane, pool string, first Commit) (doubted []string, err error) {
	unfinished := slices.DeleteFunc(slices.Clone(tasks.Statuses()), tasks.Status.Ended)
	for r, err := range t.l.Jobs(t.ctx, Filter{Lanes: []string{lane, PoolLane(pool)}, Statuses: unfinished}) {
		if err != nil {
			return nil, err
		}
		if r.oneOff() {
			continue
		}
		if r.ID == first.Job || first.Request != "" && r.RequestHash() == first.Request {
			break
		}
		if r.Kind == tasks.KindPrompt {
			for _, field := range r.lostSendFields() {
				t.Write("HSETNX", keys.LostSends, field, packed.JSON(lostSend{Commit: Commit{Job: r.ID}, Lane: lane})) // another lane's note tells more
			}
			doubted = append(doubted, r.ID)
		}
	}
	return doubted, nil
}

// lostSendFields are the names under which a lost send of the job would be filed, the more telling first.
func (r *Record) lostSendFields() []string { return []string{cmp.Or(r.RequestHash(), r.ID), r.ID} }

// lostSendOf returns the send of this job that a browser remembers and the ledger has yet to adopt, or nil.
func (t *tx) lostSendOf(job *Record) (*lostSend, error) {
	if err := t.ReadFields(keys.LostSends, job.lostSendFields()); err != nil {
		return nil, err
	}
	for _, field := range job.lostSendFields() {
		send, err := decodeField[*lostSend](t, keys.LostSends, field, nil)
		if send == nil && err == nil {
			continue
		} else if err != nil || send.Job == job.ID || send.ConversationID == "" || job.Repairs > 0 && len(send.Earlier) > 0 && send.Earlier[0].NewChat && !job.followsUp() {
			return send, err
		}
		// What another job sent to another conversation is not this request, and its note stays for that job.
		if c, err := t.conversation(job.ConversationKey); err != nil || c.ID == send.ConversationID || c.ID == "" && send.NewChat {
			return send, err
		}
	}
	return nil, nil
}

// Adopt gives a job the round that a browser remembers and the ledger had lost, as a crash after the click
// would have left it: it can then be settled, and not sent. A job of a pool first goes to that browser's lane.
// Adopt reports whether there was such a send, in which case the job must be read again.
func (l *Ledger) Adopt(ctx context.Context, r *Record) (found bool, err error) {
	if r.OpenRound() != nil {
		return false, nil
	}
	if send, err := l.begin(ctx).lostSendOf(r); send == nil || err != nil {
		return false, err
	}
	return true, l.onJob(ctx, "adopt", &Record{Job: tasks.Job{ID: r.ID}}, func(t *tx, job *Record) error {
		send, err := t.lostSendOf(job)
		if send == nil || err != nil || job.OpenRound() != nil {
			return err
		}
		c, err := t.conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if job.Pool != "" && c.ID == "" && job.Lane != send.Lane {
			return t.handOver(c, send.Lane)
		}
		t.Write("HDEL", keys.LostSends, job.lostSendFields()[0], job.ID)
		if job.Repairs > 0 && len(send.Earlier) > 0 { // each round is settled in turn, or its repair would be sent again
			t.Write("HSET", keys.LostSends, job.lostSendFields()[0], packed.JSON(lostSend{send.Commit, send.Lane, send.Earlier[1:]}))
			send.Commit = send.Earlier[0]
		}
		return t.adopt(job, c, send.Commit)
	})
}

func (t *tx) adopt(job *Record, c *Conversation, commit Commit) error {
	settled := slices.ContainsFunc(job.Rounds, func(round tasks.Round) bool { return round.ID == commit.Round && round.AcceptedAt != nil })
	if orphan := c.ID == "" && c.FirstJob != job.ID; settled || orphan {
		return nil
	}
	job.Attempt, job.ConversationID = Attempt{NewChat: c.ID == ""}, c.ID
	switch {
	case c.ID == "" && commit.NewChat:
		job.Attempt.Candidate = commit.ConversationID
	case c.ID == commit.ConversationID:
		job.Attempt.Baseline = commit.Baseline
	}
	job.Rounds = append(job.Rounds, tasks.Round{ID: NewID(), State: tasks.RoundDispatching, Repair: job.Repair, ConversationID: c.ID, StartedAt: t.now, DispatchedAt: &t.now})
	t.journal(job, "round_adopted", "The browser sent this prompt, or may have, after the copy of Redis now in use was made.")
	return t.move(job, tasks.StatusRunning, "", "", "job_started")
}

// handOver moves a conversation that has not been started, and its jobs, to another lane of its pool.
func (t *tx) handOver(c *Conversation, lane string) (err error) {
	t.changedLanes[c.Lane], c.Lane = true, lane
	t.unissued, err = t.unfinished(c.Key)
	for _, job := range t.unissued {
		job.Lane = lane
		t.journal(job, "job_assigned", "It goes to lane "+lane+", whose browser has started its conversation.")
	}
	return err
}
