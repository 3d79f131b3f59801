package enqueue

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"cbq/browser/site"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/tasks"
)

// Limits on a request.
const (
	MaxPromptBytes = ledger.MaxPromptBytes
	MaxSchemaBytes = 64 << 10
	maxKeyBytes    = 512
	maxAliasBytes  = 128
)

// DefaultRepairs is how often an answer that does not fit its schema is followed up.
const DefaultRepairs = 2

// Request asks for a prompt to be sent.
//
// Its tags declare a job's fields for the command line, batch rows, HTTP and MCP, so a tagged field needs no
// more than its line here, and its effect in spec. Package internal/fields explains them.
type Request struct {
	// Prompt is sent exactly as written, except that CRLF and CR become LF: a composer has one kind of line end.
	Prompt string `name:"prompt" flag:"-" help:"the text to send"`
	// An empty Conversation starts a new one.
	Conversation string        `name:"conversation" short:"c" help:"follow up in this conversation, and start no new one: an alias, {id} or URL"`
	Alias        string        `name:"alias" help:"a {name} for the conversation, usable at once"`
	Lane         string        `name:"lane" help:"the {lane} of a new conversation (default \"default\"); a follow-up takes its conversation's"`
	Key          string        `name:"key" help:"makes the request safe to repeat: the same {key} gives the first job again, finished or not"`
	Timeout      time.Duration `name:"timeout" help:"mark the job as waiting if its answer takes longer; it is still collected"`

	Pool string `name:"pool" only:"enqueue" help:"leave a new conversation to the first lane of this {pool} that comes free"`
	// Jobs of other conversations go past a delayed one meanwhile.
	NotBefore time.Time `name:"not_before" flag:"at" only:"enqueue" help:"send no earlier than this {time}"`
	Project   string    `name:"project" help:"start the conversation in the project or custom GPT at this {URL}"`

	// With an empty Tool, any that the page has on is switched off.
	Tool      string `name:"tool" help:"switch on this {tool} of the app for the prompt: research, search or image"`
	Temporary bool   `name:"temporary" help:"use a temporary chat, which the app does not save; follow-ups work while its tab lasts"`
	Archive   bool   `name:"archive" help:"archive the conversation once its last queued job is done"`

	// An empty Model leaves the picker alone.
	Model          string `name:"model" short:"m" help:"select a {model} first: a version, a mode, an effort or all three, as in \"5.5 Thinking High\""`
	StrictModel    bool   `name:"strict_model" help:"fail unsent rather than fall back to the nearest effort"`
	ModelIfOffered bool   `name:"model_if_offered" help:"if the picker lacks the model, send with the one that is selected"`
	AllowDowngrade bool   `name:"allow_downgrade" help:"take an answer from a lesser model rather than hold the lane"`
	// Attachments are files, folders and globs such as src/**/*.go. Enqueue copies their files into the ledger;
	// Preview says which those are.
	Attachments []string `name:"attachments" flag:"attach" short:"a" help:"attach a {file}, a folder or a glob, as it is now"`
	NewTab      bool     `name:"new_tab" help:"work in a tab of cbq's own, and leave yours as it is"`
	AutoRecover bool     `name:"auto_recover" help:"if the model fails the turn, climb the recovery ladder"`

	// Schema is the text of a JSON Schema, and Fields a short way to write one. The value is the job's Data.
	Schema string `name:"schema" help:"ask for JSON that fits this JSON Schema"`
	Fields string `name:"fields" help:"ask for a JSON object with these {fields}, as in \"label spam|ham, score int, reason\""`
	// A nil Repairs is DefaultRepairs.
	Repairs *int `name:"repairs" help:"follow up an answer that does not fit at most this {number} of times (default 2)"`
	// Needs names jobs by id or key and, in a batch, rows by id. With any, {{NAME.answer}}, {{NAME.data.FIELD}} and
	// {{answers}} in the prompt stand for what they answered.
	Needs []string `name:"needs" only:"enqueue" help:"wait until this {job}, given by id or key, is done; the prompt may then use JOB.answer or JOB.data.FIELD, in double braces"`

	NeedsApproval    bool `name:"needs_approval" only:"enqueue" help:"set the job aside until cbq approve, or the dashboard, releases it"`
	CollectArtifacts bool `name:"collect_artifacts" flag:"-" help:"store the answer's code blocks, links, images and downloads as the job's artifacts"`
}

// Enqueue adds a job and returns it, or returns the job that already has the request's key. With
// ErrUnknownOutcome the job has only the id under which it may have been added, and with ErrPruned the
// id that it had.
func (c *Client) Enqueue(ctx context.Context, req Request) (tasks.Job, error) {
	return c.EnqueueInline(ctx, req, nil)
}

// EnqueueInline is Enqueue with further attachments, whose content is in hand.
func (c *Client) EnqueueInline(ctx context.Context, req Request, files []InlineFile) (tasks.Job, error) {
	spec, err := c.specWithFiles(ctx, req, files)
	if err != nil {
		return tasks.Job{}, err
	}
	return c.add(ctx, spec)
}

// specWithFiles checks a request, and copies its attachments into the ledger.
func (c *Client) specWithFiles(ctx context.Context, req Request, files []InlineFile) (ledger.Spec, error) {
	spec, err := req.spec()
	spec.ID = ledger.NewID()
	if err = cmp.Or(err, req.CheckInline(files)); err == nil {
		spec.Attachments, err = c.storeAll(ctx, req.Attachments, MaxAttachments-len(files))
	}
	for i := 0; i < len(files) && err == nil; i++ {
		var file tasks.File
		file, err = c.ledger.Put(ctx, files[i].Name, bytes.NewReader(files[i].Content))
		spec.Attachments = append(spec.Attachments, file)
	}
	return spec, err
}

// Check reports what is wrong with a request, as far as can be told without a ledger.
func (req Request) Check() error {
	_, err := req.Preview()
	return err
}

func (c *Client) add(ctx context.Context, spec ledger.Spec) (tasks.Job, error) {
	ids, err := admit.Jobs(ctx, c.ledger, spec)
	if errors.Is(err, ErrUnknownOutcome) {
		return tasks.Job{ID: spec.ID}, err
	}
	if err != nil {
		return tasks.Job{}, err
	}
	if job, err := c.Job(ctx, ids[0]); err == nil {
		return job, nil
	} else if errors.Is(err, ErrNotFound) {
		return tasks.Job{ID: ids[0], Key: spec.Key}, ErrPruned
	}
	// The ledger has the job, so the request has succeeded whatever became of Redis since.
	spec.ID, spec.Status = ids[0], cmp.Or(spec.Status, tasks.StatusPending)
	return spec.Job, nil
}

func (req Request) spec() (spec ledger.Spec, err error) {
	spec.Kind, spec.Key, spec.Lane = tasks.KindPrompt, req.Key, req.Lane
	spec.TimeoutMS = (req.Timeout + time.Millisecond - 1).Milliseconds()
	spec.CollectArtifacts, spec.ModelIfOffered = req.CollectArtifacts, req.ModelIfOffered
	if req.NeedsApproval {
		spec.NeedsApproval, spec.Status = true, tasks.StatusAwaitingApproval
	}
	if req.Timeout < 0 {
		return spec, refusef("the timeout is negative")
	}
	if spec.Prompt, err = cleanPrompt(req.Prompt); err != nil {
		return spec, err
	}
	if err := cmp.Or(checkLane(req.Lane), checkName("key", req.Key, maxKeyBytes), checkAlias(req.Alias)); err != nil {
		return spec, err
	}
	if err := cmp.Or(req.shape(&spec), req.need(&spec)); err != nil {
		return spec, err
	}
	if spec.Tool, err = req.tool(); err != nil {
		return spec, err
	}
	if spec.Target, err = target(req.Conversation); err != nil {
		return spec, err
	}
	spec.Target.New, spec.Target.Alias = req.Conversation == "", req.Alias
	spec.ModelRequested, spec.StrictModel, spec.AllowDowngrade = strings.TrimSpace(req.Model), req.StrictModel, req.AllowDowngrade
	spec.NewTab, spec.AutoRecover = req.NewTab, req.AutoRecover
	spec.Temporary, spec.Archive = req.Temporary, req.Archive
	if !req.NotBefore.IsZero() {
		spec.NotBefore = new(req.NotBefore.UTC())
	}
	return spec, cmp.Or(checkName("model", req.Model, maxAliasBytes), req.place(&spec), req.CheckInline(nil))
}

// tool returns the name of the request's tool, or "".
func (req Request) tool() (string, error) {
	tool := strings.ToLower(strings.TrimSpace(req.Tool))
	if tool != "" && !slices.Contains(tasks.Tools(), tool) {
		return "", refusef("the tool is %.40q; use one of %s", req.Tool, strings.Join(tasks.Tools(), ", "))
	}
	return tool, nil
}

// place says where a new conversation is to start.
func (req Request) place(spec *ledger.Spec) error {
	isURL := func(text string) bool {
		parsed, err := url.Parse(text)
		return err == nil && parsed.Host != "" && len(text) <= 2048
	}
	switch {
	case req.Project != "" && req.Conversation != "":
		return refusef("a project is for a new conversation; a follow-up stays where its conversation is")
	case req.Project != "" && !isURL(req.Project):
		return refusef("the project %q is not a URL, such as https://chatgpt.com/g/g-p-ID/project", req.Project)
	case req.Temporary && req.Project != "":
		return refusef("a temporary chat cannot be in a project")
	case req.Temporary && req.Archive:
		return refusef("a temporary chat is never listed, so there is nothing to archive")
	case req.Pool != "" && req.Lane != "":
		return refusef("a job takes a lane or a pool, not both")
	case req.NotBefore.Year() > 9999:
		return refusef("the time %v is too far off", req.NotBefore)
	case req.Project != "":
		spec.Target.URL = req.Project
	}
	if spec.Target.New {
		spec.Pool = req.Pool
	}
	return checkLane(req.Pool)
}

func withLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

func cleanPrompt(prompt string) (string, error) {
	switch {
	case len(prompt) > MaxPromptBytes:
		return "", refusef("the prompt is longer than the limit of %d MiB", MaxPromptBytes>>20)
	case !utf8.ValidString(prompt) || strings.ContainsRune(prompt, 0):
		return "", refusef("the prompt has bytes that are not text; it must be UTF-8")
	case strings.TrimSpace(prompt) == "":
		return "", refusef("the prompt is empty")
	}
	return withLF(prompt), nil
}

func checkLane(lane string) error {
	if lane == "" {
		return nil
	} else if err := tasks.CheckLane(lane); err != nil {
		return refusal(err.Error())
	}
	return nil
}

func checkName(what, name string, limit int) error {
	switch {
	case len(name) > limit:
		return refusef("the %s is longer than the limit of %d bytes", what, limit)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return refusef("the %s %q has characters that are not printable text", what, name)
	}
	return nil
}

var uuid = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func checkAlias(alias string) error {
	if alias == "current" || uuid.MatchString(alias) || strings.Contains(alias, "://") || strings.TrimSpace(alias) != alias {
		return refusef("the alias %q cannot be used: an alias is not \"current\", an id or a URL, and has no space at either end", alias)
	}
	return checkName("alias", alias, maxAliasBytes)
}

// target reads the name of a conversation. The ledger decides whether it is an alias or an id that it
// knows; an id that it does not know must be a UUID, or come in a URL.
func target(name string) (ledger.Target, error) {
	if err := checkName("conversation", name, 2048); err != nil {
		return ledger.Target{}, err
	}
	if uuid.MatchString(name) {
		name = strings.ToLower(name)
		return ledger.Target{Name: name, ID: name}, nil
	}
	if !strings.Contains(name, "://") {
		return ledger.Target{Name: name}, nil
	}
	u, err := url.Parse(name)
	if err != nil {
		return ledger.Target{}, refusef("the conversation %q is not a well-formed URL", name)
	}
	id, possible := site.ConversationID(u)
	if !possible {
		return ledger.Target{}, refusef("%s is not the address of a conversation, which ends in its id, as in https://chatgpt.com/c/ID", name)
	}
	return ledger.Target{Name: cmp.Or(id, name), ID: id, URL: name}, nil
}
