package site

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cbq/enqueue"
	"cbq/tasks"
)

// The prompts. No check depends on a model's obeying one. The first line of each is plain, so that it can be found in any page.
const (
	firstPrompt = "This is a test of my tools, so answer in one short sentence: what colour is a ripe banana?"
	// CodePrompt asks for the answer on which stream, record and page are compared.
	CodePrompt    = "Now show a Python function of two lines in a code block, and then a Markdown table with two columns and two rows."
	awkwardPrompt = "This is a test of typing, so answer only with the word OK.\n\n" +
		"  Two spaces, a\ttab, *stars*, snake_case_words, `ticks` and C:\\back\\slash.\n" +
		"\"Quotes\", 'more', a < b && c > d, naïve, 日本語, 🙂.\n\n\n" +
		"- last line"
	returnPrompt = "One more short sentence: what colour is fresh grass?"
	stopPrompt   = "This is a test of the Stop button, so write out the numbers from one to four hundred in words, each on its own line."
	searchPrompt = "This is a test of web search, so answer in one short sentence: how tall is Mount Fuji?"
	filePrompt   = "This is a test of uploads, so answer in one short sentence: which animal does the attached file name?"
)

// check is one row of the table.
type check struct {
	name  string
	sends bool         // a prompt
	lacks string       // what the profile would need for it
	needs []*tasks.Job // which must be done
	run   func(context.Context) (result, error)
}

func unless(offered bool, part string) string {
	if offered {
		return ""
	}
	return part
}

// checks lists the checks in their order. All that need the first chat to be in the tab come before the second is started.
func (t *trial) checks() []check {
	p, started, compared := t.profile, []*tasks.Job{&t.first}, []*tasks.Job{&t.code}
	checks := []check{
		{"new chat", true, "", nil, t.newChat},
		{"follow-up", true, "", started, t.followUp},
		{"stream", false, unless(p.HasStream(), "stream (stream.decoder, stream.send)"), compared, t.stream},
		{"record", false, unless(p.HasRecord() && p.HasAddresses(), "record (stream.record)"), compared, t.witnessed(t.record)},
		{"page", false, "", compared, t.witnessed(t.page)},
		{"code and tables", false, "", compared, t.witnessed(t.codeAndTables)},
		{"awkward text", true, "", started, t.awkwardText},
		{"older chat", true, unless(p.HasAddresses(), "address for a conversation (routes.open)"), started, t.olderChat},
	}
	if !t.full {
		return checks
	}
	return append(checks,
		check{"file", true, unless(p.Page.Attachments.Input != "", "attachments (page.attachments)"), started, t.file},
		check{"picker", false, unless(len(p.Page.Picker.Opener) > 0, "model picker (page.picker)"), started, t.picker},
		check{"tool menu", false, unless(slices.ContainsFunc(tasks.Tools(), p.HasTool), "tools (page.tools)"), started, t.toolMenu},
		check{"web search", true, unless(p.HasTool(tasks.ToolSearch), "search tool (page.tools.kinds.search)"), started, t.search},
		check{"stop", true, unless(len(p.Page.Controls["stop"]) > 0, "Stop control (page.controls.stop)"), started, t.stop},
	)
}

// addressed reports whether the app gave the first chat an address, which some do only when they are set up to.
func (t *trial) addressed() bool { return !tasks.IsTabChat(t.first.ConversationID) }

var noAddress = result{Verdict: notOffered, Message: "The app gave the chat no address."}

func (t *trial) newChat(ctx context.Context) (found result, err error) {
	t.first, found, err = t.send(ctx, prompt{Request: enqueue.Request{Prompt: firstPrompt}}, "A prompt started a chat, and its answer was stored.")
	return found, err
}

func (t *trial) followUp(ctx context.Context) (found result, err error) {
	request := enqueue.Request{Prompt: CodePrompt, Conversation: t.first.ConversationID}
	t.code, found, err = t.send(ctx, prompt{Request: request}, "A second prompt went to the same chat.")
	return found, err
}

func (t *trial) awkwardText(ctx context.Context) (result, error) {
	works := "Blank lines, tabs, signs and other scripts were typed exactly."
	if t.code.Proof == tasks.ProofStream {
		works = "Blank lines, tabs, signs and other scripts reached the server exactly."
	}
	_, found, err := t.send(ctx, prompt{Request: enqueue.Request{Prompt: awkwardPrompt}}, works)
	return found, err
}

func (t *trial) olderChat(ctx context.Context) (result, error) {
	if !t.addressed() {
		return noAddress, nil
	}
	request := enqueue.Request{Prompt: returnPrompt, Conversation: t.first.ConversationID}
	_, found, err := t.send(ctx, prompt{Request: request}, "The first chat was opened by its address, and took another prompt.")
	return found, err
}

func (t *trial) file(ctx context.Context) (result, error) {
	files := []enqueue.InlineFile{{Name: "cbq-self-test.txt", Content: []byte("The animal is a heron.\n")}}
	_, found, err := t.send(ctx, prompt{Request: enqueue.Request{Prompt: filePrompt}, files: files, blame: "page.attachments"}, "A file was uploaded, and went with its prompt.")
	return found, err
}

func (t *trial) picker(ctx context.Context) (result, error) {
	offer, task, err := do(ctx, t, tasks.ListModels, struct{}{}, "")
	switch {
	case err != nil:
		return result{}, err
	case task.Status != tasks.StatusDone:
		return blame(task, "page.picker"), nil
	case offer.Model+offer.Effort == "":
		return fail("The picker opens, but cbq cannot read what is selected in it.", "page.picker"), nil
	}
	return pass(fmt.Sprintf("It offers %d models and %d efforts; %s is selected.", len(offer.Models), len(offer.Efforts), strings.TrimSpace(offer.Model+" "+offer.Effort))), nil
}

// toolMenu only looks, since research and pictures are rationed. An account need not have every tool.
func (t *trial) toolMenu(ctx context.Context) (result, error) {
	offered, task, err := do(ctx, t, tasks.ListTools, struct{}{}, "")
	lacking := slices.DeleteFunc(tasks.Tools(), func(tool string) bool { return !t.profile.HasTool(tool) || slices.Contains(offered, tool) })
	switch {
	case err != nil:
		return result{}, err
	case task.Status != tasks.StatusDone:
		return blame(task, "page.tools"), nil
	case len(offered) == 0:
		return fail("The menu opens, and lists none of the profile's tools.", "page.tools.entry", "page.tools.kinds"), nil
	case len(lacking) > 0:
		return result{Verdict: unseen, Message: fmt.Sprintf("It lists %s. The account lacks %s, or the label has changed (page.tools.kinds).", strings.Join(offered, ", "), strings.Join(lacking, ", "))}, nil
	}
	return pass("It lists " + strings.Join(offered, ", ") + "."), nil
}

func (t *trial) search(ctx context.Context) (result, error) {
	request := enqueue.Request{Prompt: searchPrompt, Tool: tasks.ToolSearch}
	_, found, err := t.send(ctx, prompt{Request: request, blame: "page.tools"}, "A prompt was sent with the tool on, and answered.")
	return found, err
}

// stop presses Stop as cbq page stop does. A page may show its Stop a little after the turn, so one miss proves nothing.
func (t *trial) stop(ctx context.Context) (result, error) {
	var pressed bool
	var missingSince time.Time
	press := func(job tasks.Job) (*result, error) {
		if pressed {
			return nil, nil
		}
		report, task, err := do(ctx, t, tasks.PageStop, tasks.StopArgs{Job: job.ID}, "")
		switch {
		case err != nil:
			return nil, err
		case task.Status == tasks.StatusDone:
			pressed = report.Stopped
			return nil, nil
		case missingSince.IsZero():
			missingSince = time.Now()
		}
		if task.Code == tasks.CodeControlMissing && time.Since(missingSince) < t.profile.Timing.Steady {
			return nil, nil
		}
		return new(blame(task, "page.controls.stop")), nil
	}
	job, found, err := t.send(ctx, prompt{Request: enqueue.Request{Prompt: stopPrompt}, meanwhile: press}, "")
	switch {
	case pressed && job.Code == tasks.CodeAnswerInterrupted:
		return pass("Stop ended an answer, which was not taken for a whole one."), err
	case job.Status == tasks.StatusDone:
		return result{Verdict: unseen, Message: "The answer ended before Stop could be pressed."}, err
	}
	return found, err
}

// do has the lane carry out an action. A task that fails is a finding, and no error.
func do[Args, Result any](ctx context.Context, t *trial, action tasks.Action[Args, Result], args Args, conversation string) (Result, tasks.Job, error) {
	call := enqueue.Call{Lane: t.lane, Conversation: conversation, Deadline: time.Now().Add(t.timeout)}
	call.Attend = func(task tasks.Job) func() { return t.ServeIfUnserved(ctx, &t.browser, task) }
	outcome, task, err := enqueue.Do(ctx, t.Client, action, args, call)
	if task.ID != "" && task.FinishedAt == nil {
		_ = t.Client.Cancel(context.WithoutCancel(ctx), task.ID) // it may just have finished
	}
	if _, notDone := errors.AsType[*enqueue.NotDoneError](err); notDone && task.Status == tasks.StatusFailed {
		err = nil
	}
	return outcome, task, err
}
