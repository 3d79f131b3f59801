// Package mcp offers the queue to agents, as tools of the Model Context Protocol.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cbq/enqueue"
	"cbq/internal/fields"
	"cbq/tasks"
)

const (
	defaultWait = 45 * time.Second // many clients give a call 60
	longestWait = time.Hour
	defaultList = 20
	longestList = 500
)

const instructions = `cbq queues prompts for a chat app in the user's browser. An answer can take many minutes and uses scarce quota.
Call enqueue once, then call wait with the job's id until "finished" is true. A wait that ends early loses nothing.
A job with "needs_person" will not go on until the user has acted: pass on its message and its next command.`

// Config is what a server offers.
type Config struct {
	Client  *enqueue.Client
	Version string
	Grace   time.Duration // how long a hold must stand before it ends a wait
	Dirs    []string      // from which files may be attached, besides the client's roots
}

type server struct{ Config }

// Serve answers on standard input and output, until the client leaves or ctx ends.
func Serve(ctx context.Context, cfg Config) error {
	request, err := jsonschema.ForType(enqueueInput{}.Type(), &jsonschema.ForOptions{TypeSchemas: fields.Schemas()})
	if err != nil {
		return err
	}
	request.Properties["key"].Description += "; give a new one to send the same prompt again on purpose"
	request.Properties["attachments"].Description = "files, folders and globs such as src/**/*.go, under the client's roots or the folders that the user has allowed"

	s := &server{cfg}
	m := mcp.NewServer(&mcp.Implementation{Name: "cbq", Version: cfg.Version}, &mcp.ServerOptions{Instructions: instructions})
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true}
	mcp.AddTool(m, &mcp.Tool{
		Name: "enqueue", InputSchema: request, Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)},
		Description: "Queue a prompt, and return its job at once. Until you have read how that job ended, the same call again returns it, and sends nothing.",
	}, s.enqueue)
	add(m, "wait", "Wait a while for a job, and return it, with its answer if it is done. Call it again if it is not finished.", reads, s.wait)
	add(m, "result", "Return a job as it stands, with its answer if it is done.", reads, s.result)
	add(m, "list", "List jobs, newest first, without their answers.", reads, s.list)
	add(m, "status", "Say for each lane whether a worker serves it, how many jobs it has, and what holds it.", reads, s.status)
	add(m, "cancel", "Withdraw a job, stopping its answer if that is being written.", &mcp.ToolAnnotations{IdempotentHint: true}, s.cancel)
	return m.Run(ctx, &mcp.StdioTransport{})
}

func add[In, Out any](m *mcp.Server, name, description string, hints *mcp.ToolAnnotations, run func(context.Context, In) (Out, error)) {
	mcp.AddTool(m, &mcp.Tool{Name: name, Description: description, Annotations: hints},
		func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
			out, err := run(ctx, in)
			return nil, out, err
		})
}

// job is what an agent needs of a tasks.Job.
type job struct {
	ID             string `json:"id"`
	Status         string `json:"status"`
	Finished       bool   `json:"finished" jsonschema:"the job has ended; only the status done has an answer"`
	NeedsPerson    bool   `json:"needs_person,omitempty"`
	Answer         string `json:"answer,omitempty" jsonschema:"the whole answer, as Markdown"`
	Data           any    `json:"data,omitempty" jsonschema:"the JSON in the answer, which fits the job's schema or fields"`
	Code           string `json:"code,omitempty"`
	Message        string `json:"message,omitempty"`
	Next           string `json:"next,omitempty" jsonschema:"the command that the user should run"`
	ConversationID string `json:"conversation_id,omitempty"`
	Alias          string `json:"alias,omitempty"`
	Lane           string `json:"lane,omitempty"`
	CreatedAt      string `json:"created_at,omitempty"`
	Repeated       bool   `json:"repeated,omitempty" jsonschema:"this job was queued by an earlier call"`
	Note           string `json:"note,omitempty"`
}

func describe(j tasks.Job) job {
	var data any
	if j.Data != nil {
		data = j.Data
	}
	return job{
		Data: data, ID: j.ID, Status: string(j.Status), Finished: j.Status.Ended(), NeedsPerson: j.Status.NeedsPerson(), Answer: j.Answer,
		Code: string(j.Code), Message: j.Message, Next: j.Next, ConversationID: j.ConversationID, Alias: j.Alias, Lane: j.Lane,
		CreatedAt: j.CreatedAt.Format(time.RFC3339),
	}
}

type enqueueInput = fields.JSON[string]

func (s *server) enqueue(ctx context.Context, call *mcp.CallToolRequest, in enqueueInput) (*mcp.CallToolResult, job, error) {
	files, err := confine(in.Files, s.Dirs)
	if err != nil {
		roots, ask := clientRoots(call)
		if ask != nil {
			return ask, job{}, nil
		}
		if files, err = confine(in.Files, append(roots, s.Dirs...)); err != nil {
			return nil, job{}, err
		}
	}
	called := time.Now().Truncate(time.Microsecond)
	in.Request.Attachments = files
	added, err := s.enqueueOnce(ctx, in.Request)
	if err != nil {
		return nil, job{}, err
	}
	out := s.explain(ctx, added)
	if out.Repeated = added.CreatedAt.Before(called) && !added.CreatedAt.IsZero(); out.Repeated {
		out.Note = "Nothing new was sent: this is the job from " + out.CreatedAt + ". To send the prompt again, give a new key. " + out.Note
	}
	return nil, out, nil
}

// explain describes a job, and says so if nobody will serve it.
func (s *server) explain(ctx context.Context, j tasks.Job) job {
	out := describe(j)
	if lane, err := s.Client.Lane(ctx, j.Lane); err == nil && lane.Worker == "" && !out.Finished {
		out.Note = "No worker serves its lane. The user must run: cbq start"
	}
	return out
}

type jobInput struct {
	ID string `json:"id" jsonschema:"the job's id"`
}

type waitInput struct {
	ID      string  `json:"id" jsonschema:"the job's id"`
	Seconds float64 `json:"timeout_seconds,omitempty" jsonschema:"how long to wait, at most 3600; by default 45"`
}

func (s *server) wait(ctx context.Context, in waitInput) (job, error) {
	if in.Seconds < 0 || in.Seconds > longestWait.Seconds() {
		return job{}, fmt.Errorf("timeout_seconds must be from 0 to %v", longestWait.Seconds())
	}
	return s.await(ctx, in.ID, cmp.Or(time.Duration(in.Seconds*float64(time.Second)), defaultWait))
}

func (s *server) result(ctx context.Context, in jobInput) (job, error) { return s.await(ctx, in.ID, 0) }

func (s *server) await(ctx context.Context, id string, limit time.Duration) (job, error) {
	j, err := s.Client.Wait(ctx, id, enqueue.WaitOptions{Deadline: time.Now().Add(limit), HoldGrace: s.Grace})
	notDone, _ := errors.AsType[*enqueue.NotDoneError](err)
	if err != nil && notDone == nil {
		return job{}, err
	}
	s.handOver(ctx, j)
	out := s.explain(ctx, j)
	if notDone != nil && notDone.Cause != nil && notDone.Cause.ID != id {
		out.NeedsPerson, out.Message, out.Next = true, notDone.Error(), notDone.Cause.Next
	}
	return out, nil
}

type listInput struct {
	Status       string `json:"status,omitempty" jsonschema:"such as pending, running, needs_recovery, failed or done"`
	Conversation string `json:"conversation,omitempty"`
	Lane         string `json:"lane,omitempty"`
	Limit        int    `json:"limit,omitempty" jsonschema:"at most 500; by default 20"`
}

type listOutput struct {
	Jobs []job `json:"jobs"`
	More bool  `json:"more" jsonschema:"older jobs were left out"`
}

func (s *server) list(ctx context.Context, in listInput) (listOutput, error) {
	out := listOutput{Jobs: []job{}}
	if in.Limit < 0 || in.Limit > longestList {
		return out, fmt.Errorf("limit must be from 1 to %d", longestList)
	}
	filter := enqueue.Filter{Lane: in.Lane, Conversation: in.Conversation, NewestFirst: true}
	if in.Status != "" {
		filter.Statuses = []tasks.Status{tasks.Status(in.Status)}
	}
	for j, err := range s.Client.Jobs(ctx, filter) {
		if out.More = len(out.Jobs) == cmp.Or(in.Limit, defaultList); err != nil || out.More {
			return out, err
		}
		out.Jobs = append(out.Jobs, describe(j))
	}
	return out, nil
}

func (s *server) status(ctx context.Context, _ struct{}) (map[string]any, error) {
	lanes, err := s.Client.Lanes(ctx)
	return map[string]any{"lanes": append([]enqueue.Lane{}, lanes...)}, err
}

func (s *server) cancel(ctx context.Context, in jobInput) (job, error) {
	refused := s.Client.Cancel(ctx, in.ID)
	j, err := s.Client.Job(ctx, in.ID)
	if err != nil || j.Status != tasks.StatusCancelled {
		return job{}, cmp.Or(refused, err, errors.New("the job was retried at the same moment"))
	}
	s.handOver(ctx, j)
	return describe(j), nil
}
