package enqueue

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/ledger/verbs"
	"cbq/tasks"
)

// Task asks a lane's worker for something other than a prompt. Its outcome is the job's Result.
type Task struct {
	Kind   tasks.Kind
	Action string // as a job's Action shows it, such as "recover-queue"
	Args   any    // marshalled as JSON

	Lane         string
	Conversation string // an alias, an id or a URL, if the action is about one
	// InOrder queues the task like a prompt. Otherwise it goes ahead of the lane's jobs, never holds the
	// lane, and is forgotten a day after it ends.
	InOrder bool
	Key     string
}

// Submit adds a task, as Enqueue does a prompt.
func (c *Client) Submit(ctx context.Context, task Task) (tasks.Job, error) {
	var spec ledger.Spec
	spec.ID, spec.Kind, spec.Action, spec.Lane = ledger.NewID(), task.Kind, task.Action, task.Lane
	spec.Control, spec.Key = !task.InOrder, task.Key
	if task.Kind == tasks.KindPrompt || task.Kind == "" || task.Action == "" {
		return tasks.Job{}, refusef("a task needs an action, and a kind other than %s", tasks.KindPrompt)
	}
	if task.Key != "" && !task.InOrder {
		return tasks.Job{}, refusef("only a task that is queued in order can have a key")
	}
	var badName, badArgs error
	spec.Target, badName = target(task.Conversation)
	spec.Args, badArgs = json.Marshal(task.Args)
	if err := cmp.Or(checkLane(task.Lane), checkName("key", task.Key, maxKeyBytes), badName, badArgs); err != nil {
		return tasks.Job{}, err
	}
	return c.add(ctx, spec)
}

// Call says where an action is done, and how it is waited for.
type Call struct {
	Lane, Conversation string // as in a Task
	// Deadline ends the wait, but not the task.
	Deadline time.Time
	// Attend, if set, is given the task once it is queued. What it returns is called when the wait ends.
	Attend func(task tasks.Job) (stop func())
}

// Do has a lane's worker carry out an action ahead of the lane's jobs, and returns the result with the task as
// it stands. Its errors are those of Submit and Wait.
func Do[Args, Result any](ctx context.Context, c *Client, action tasks.Action[Args, Result], args Args, call Call) (result Result, task tasks.Job, err error) {
	task, err = c.Submit(ctx, Task{Kind: action.Kind, Action: action.Name, Args: args, Lane: call.Lane, Conversation: call.Conversation})
	if err != nil {
		return result, task, err
	}
	if call.Attend != nil {
		defer call.Attend(task)()
	}
	done, err := c.Wait(ctx, task.ID, WaitOptions{Deadline: call.Deadline})
	if done.ID = task.ID; err == nil { // a wait that never read the job gives no id
		err = json.Unmarshal(done.Result, &result)
	}
	return result, done, err
}

// EnqueueOneOff is EnqueueInline for a prompt that somebody is waiting to see the fate of, such as a self-test's. It goes
// ahead of the lane's jobs, even on a paused lane. Where another job would be held unsent, it fails, and it cannot be retried.
func (c *Client) EnqueueOneOff(ctx context.Context, req Request, files []InlineFile) (tasks.Job, error) {
	if req.Pool != "" || req.NeedsApproval || !req.NotBefore.IsZero() {
		return tasks.Job{}, refusef("a one-off prompt is sent at once: it takes no pool, approval or time")
	}
	spec, err := c.specWithFiles(ctx, req, files)
	if err != nil {
		return tasks.Job{}, err
	}
	spec.Urgent = true
	return c.add(ctx, spec)
}

// CancelOneOff ends such a prompt unless it is over, even if nobody knows whether it was sent.
func (c *Client) CancelOneOff(ctx context.Context, id string) error {
	return verbs.CancelOneOff(ctx, c.ledger, id)
}
