package enqueue

import (
	"cmp"
	"context"
	"regexp"

	"cbq/internal/ledger"
	"cbq/internal/ledger/recovery"
	"cbq/internal/ledger/verbs"
	"cbq/tasks"
)

// Recovery asks for one stage of the recovery ladder, or for all of it, on a conversation's last turn.
type Recovery struct {
	// Conversation is an alias, an id or a URL.
	Conversation string
	Lane         string
	// Incident names the attempt. A stage runs at most once for each name, and asking again gives the first
	// job. Empty makes up a name.
	Incident string
	// Stage is the one stage to run. 0 climbs from the first, for as long as the model provably fails.
	Stage tasks.Stage

	Suffix string // what the edit adds; by default a full stop
	Prompt string // what a resend sends; by default the last turn's text
	From   string // where a branch starts: latest (the default), prior-assistant or a message's id

	// InOrder queues the job like a prompt. Otherwise it goes ahead of the lane's jobs, and holds the lane
	// only while it is in doubt.
	InOrder bool
	Key     string
}

// Recover adds a job that carries out a recovery, as Enqueue does a prompt.
func (c *Client) Recover(ctx context.Context, req Recovery) (tasks.Job, error) {
	var spec ledger.Spec
	spec.ID, spec.Kind, spec.Lane, spec.Key, spec.Urgent = ledger.NewID(), tasks.KindRecovery, req.Lane, req.Key, !req.InOrder
	spec.Incident = &tasks.Incident{ID: cmp.Or(req.Incident, spec.ID)}
	spec.Ladder = &ledger.Ladder{Stage: cmp.Or(req.Stage, tasks.StageEdit), Last: cmp.Or(req.Stage, tasks.StageBranch), Suffix: cmp.Or(req.Suffix, ledger.DefaultSuffix)}
	spec.Action = map[tasks.Stage]string{0: "recover-auto", tasks.StageEdit: "recover-edit", tasks.StageResend: "recover-resend", tasks.StageBranch: "recover-branch"}[req.Stage]
	if req.Stage == tasks.StageBranch {
		spec.Ladder.From = cmp.Or(req.From, "latest")
	}
	var err error
	switch {
	case spec.Action == "":
		err = refusef("there is no stage %d", req.Stage)
	case req.Conversation == "":
		err = refusef("a recovery needs a conversation")
	case !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$`).MatchString(spec.Incident.ID):
		err = refusef("the incident %q cannot be used: use up to 128 letters, digits, dots, colons, dashes and underscores", req.Incident)
	case req.Prompt != "" && req.Stage != tasks.StageResend:
		err = refusef("only a resend takes a prompt")
	case req.Prompt != "":
		spec.Prompt, err = cleanPrompt(req.Prompt)
	}
	if err == nil {
		spec.Target, err = target(req.Conversation)
	}
	if err = cmp.Or(err, checkLane(req.Lane), checkName("key", req.Key, maxKeyBytes), checkName("suffix", req.Suffix, maxKeyBytes)); err != nil {
		return tasks.Job{}, err
	}
	return c.add(ctx, spec)
}

// RecoverJob starts the recovery ladder for a job whose turn the app failed. Success at the edit or the resend
// makes the job done. After a branch it is held, for RetryInBranch.
func (c *Client) RecoverJob(ctx context.Context, id string) error {
	return recovery.Start(ctx, c.ledger, id)
}

// RetryInBranch sends a job's prompt in the branch that its recovery made. The conversation's alias moves to
// the branch, with the follow-ups that were queued under it.
func (c *Client) RetryInBranch(ctx context.Context, id string) error {
	return verbs.RetryInBranch(ctx, c.ledger, id)
}
