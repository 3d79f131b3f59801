package enqueue

import (
	"context"
	"encoding/json"

	"cbq/internal/ledger"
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
	err := checkLane(task.Lane)
	if err == nil {
		err = checkName("key", task.Key, maxKeyBytes)
	}
	if err == nil {
		spec.Target, err = target(task.Conversation)
	}
	if err == nil {
		spec.Args, err = json.Marshal(task.Args)
	}
	if err != nil {
		return tasks.Job{}, err
	}
	return c.add(ctx, spec)
}
