// Package mcp offers the queue to agents, as tools of the Model Context Protocol.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cbq/enqueue"
	"cbq/internal/fields"
	"cbq/internal/folder"
	"cbq/tasks"
)

const (
	defaultWait = 45 * time.Second // many clients give a call 60
	longestWait = time.Hour
)

const instructions = `cbq queues prompts for a chat app in the user's browser. An answer can take many minutes and uses scarce quota.
Call enqueue once, then call wait with the job's id until "finished" is true. A wait that ends early loses nothing.
For many prompts, call enqueue_batch once, and then results.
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
	request := schemaOf(enqueueInput{}.Type())
	request.Properties["key"].Description += "; give a new one to send the same prompt again on purpose"
	request.Properties["attachments"].Description = "files, folders and globs such as src/**/*.go, under the client's roots or the folders that the user has allowed"

	s := &server{cfg}
	m := mcp.NewServer(&mcp.Implementation{Name: "cbq", Version: cfg.Version}, &mcp.ServerOptions{Instructions: instructions})
	addRaw(m, &mcp.Tool{
		Name: "enqueue", InputSchema: request, Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)},
		Description: "Queue a prompt, and return its job at once. Until you have read how that job ended, the same call again returns it, and sends nothing.",
	}, s.enqueue)
	addRaw(m, &mcp.Tool{
		Name: "preview", InputSchema: request, Annotations: reads,
		Description: "A dry run of enqueue: the prompt and the files that would leave the machine, with their sizes, and those left out. Nothing is queued.",
	}, s.preview)
	add(m, "wait", "Wait a while for a job, and return it, with its answer if it is done. Call it again if it is not finished.", reads, s.wait)
	add(m, "result", "Return a job as it stands, with its answer if it is done.", reads, s.result)
	add(m, "cancel", "Withdraw a job, stopping its answer if that is being written.", &mcp.ToolAnnotations{IdempotentHint: true}, s.cancel)
	s.addReadTools(m)
	s.addBatchTools(m)
	return m.Run(ctx, &mcp.StdioTransport{})
}

// job is what an agent needs of a tasks.Job.
type job struct {
	ID             string          `json:"id"`
	Status         string          `json:"status"`
	Finished       bool            `json:"finished" jsonschema:"the job has ended; only the status done has an answer"`
	NeedsPerson    bool            `json:"needs_person,omitempty"`
	Answer         string          `json:"answer,omitempty" jsonschema:"the whole answer, as Markdown"`
	Data           json.RawMessage `json:"data,omitempty" jsonschema:"the JSON in the answer, which fits the job's schema or fields"`
	Sources        []tasks.Source  `json:"sources,omitempty"`
	Model          string          `json:"model,omitempty" jsonschema:"the one that answered"`
	Prompt         string          `json:"prompt,omitempty" jsonschema:"in a list, its start"`
	Batch          string          `json:"batch,omitempty"`
	Code           string          `json:"code,omitempty"`
	Message        string          `json:"message,omitempty"`
	Next           string          `json:"next,omitempty" jsonschema:"the command that the user should run"`
	ConversationID string          `json:"conversation_id,omitempty"`
	Alias          string          `json:"alias,omitempty"`
	Lane           string          `json:"lane,omitempty"`
	CreatedAt      string          `json:"created_at,omitempty"`
	Repeated       bool            `json:"repeated,omitempty" jsonschema:"this job was queued by an earlier call"`
	Note           string          `json:"note,omitempty"`
}

func describe(j tasks.Job) job {
	return job{
		Data: j.Data, Sources: j.Sources, Model: j.ModelObserved, Batch: j.Batch,
		ID: j.ID, Status: string(j.Status), Finished: j.Status.Ended(), NeedsPerson: j.Status.NeedsPerson(), Answer: j.Answer,
		Code: string(j.Code), Message: j.Message, Next: j.Next, ConversationID: j.ConversationID, Alias: j.Alias, Lane: j.Lane,
		CreatedAt: j.CreatedAt.Format(time.RFC3339),
	}
}

type enqueueInput = fields.JSON[string]

// attach gives a call's request the files that it names, if they are allowed.
func (s *server) attach(call *mcp.CallToolRequest, in *enqueueInput) (*mcp.CallToolResult, error) {
	return s.withFiles(call, func(allow allower) (err error) {
		in.Request.Attachments, err = allow(in.Files)
		return err
	})
}

func (s *server) preview(_ context.Context, call *mcp.CallToolRequest, in enqueueInput) (ask *mcp.CallToolResult, p enqueue.Preview, err error) {
	if ask, err = s.attach(call, &in); ask == nil && err == nil {
		p, err = in.Request.Preview()
	}
	return ask, p, err
}

func (s *server) enqueue(ctx context.Context, call *mcp.CallToolRequest, in enqueueInput) (*mcp.CallToolResult, job, error) {
	ask, err := s.attach(call, &in)
	if ask != nil || err != nil {
		return ask, job{}, err
	}
	called := time.Now().Truncate(time.Microsecond)
	added, err := s.enqueueOnce(ctx, in.Request)
	if err != nil {
		return nil, job{}, err
	}
	out := s.explain(ctx, added)
	if preview, _ := in.Request.Preview(); len(preview.LeftOut) > 0 { // it has been queued, whatever has become of its files
		out.Note = "Left out unless named: " + folder.Describe(preview.LeftOut) + ". " + out.Note
	}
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
	limit, err := waitOf(in.Seconds)
	if err != nil {
		return job{}, err
	}
	return s.await(ctx, in.ID, cmp.Or(limit, defaultWait))
}

func waitOf(seconds float64) (time.Duration, error) {
	if seconds < 0 || seconds > longestWait.Seconds() {
		return 0, fmt.Errorf("timeout_seconds must be from 0 to %v", longestWait.Seconds())
	}
	return time.Duration(seconds * float64(time.Second)), nil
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

func (s *server) cancel(ctx context.Context, in jobInput) (job, error) {
	refused := s.Client.Cancel(ctx, in.ID)
	j, err := s.Client.Job(ctx, in.ID)
	if err != nil || j.Status != tasks.StatusCancelled {
		return job{}, cmp.Or(refused, err, errors.New("the job was retried at the same moment"))
	}
	s.handOver(ctx, j)
	return describe(j), nil
}
