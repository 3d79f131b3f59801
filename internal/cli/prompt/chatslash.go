package prompt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/page"
)

var slashCommands = []struct{ name, argument, help string }{
	{"status", "[deep]", "the state of the page; deep also opens the model picker"},
	{"models", "", "list the models and efforts"},
	{"model", "TEXT", "select a model"},
	{"reasoning", "[TEXT]", "list the efforts, or select one"},
	{"search", "TEXT", "search the conversations"},
	{"search-all", "TEXT", "search to the end of the list"},
	{"search-open", "TEXT [| N or TITLE]", "search, and go on in a result"},
	{"new", "", "start a new conversation with the next prompt"},
	{"attach", "PATH", "attach a file, a folder or a glob to the next prompt"},
	{"artifacts", "", "save the latest answer's artifacts, and list them"},
	{"download", "", "save them, and print those that are text"},
	{"dismiss-blocker", "", "close one dialog that is safe to close"},
	{"stop", "", "press Stop"},
	{"stream", "on|off", "show answers as they come, or whole"},
	{"wait", "", "go on waiting for the last prompt"},
	{"retry", "", "send the last prompt again, if it is held"},
	{"skip", "", "give up the last prompt, if it is held"},
	{"help", "", "this list"},
	{"exit", "", "leave"},
}

func slashNames() (names []string) {
	for _, command := range slashCommands {
		names = append(names, "/"+command.name)
	}
	return names
}

func slashHelp() string {
	var text strings.Builder
	for _, command := range slashCommands {
		fmt.Fprintf(&text, "  %-34s %s\n", "/"+command.name+" "+command.argument, command.help)
	}
	return text.String() + "A prompt that starts with a word such as /status needs a second slash."
}

// A path such as /etc/hosts, or a text of several lines, is a prompt.
var slashLine = regexp.MustCompile(`^\s*/([A-Za-z][A-Za-z-]*)(?:[ \t]+(.*?))?\s*$`)

func slashCommand(line string) (name, rest string, is bool) {
	match := slashLine.FindStringSubmatch(line)
	if match == nil {
		return "", "", false
	}
	return strings.ToLower(match[1]), match[2], true
}

func (c *chat) slash(ctx context.Context, name, rest string) error {
	for _, command := range slashCommands {
		optional := strings.HasPrefix(command.argument, "[")
		if command.name == name && (rest != "" && command.argument == "" || rest == "" && command.argument != "" && !optional) {
			return app.Usagef("usage: /%s %s", name, command.argument)
		}
	}
	switch name {
	case "exit", "quit":
		return errChatOver
	case "help":
		return c.Printf("%s\n", slashHelp())
	case "stream":
		if rest != "on" && rest != "off" {
			return app.Usagef("usage: /stream on|off")
		}
		c.stream = rest == "on"
		return nil
	case "new":
		c.moveTo("")
		return nil
	case "attach":
		return c.attach(rest)
	case "wait", "retry", "skip":
		return c.dealWithHold(ctx, name)
	}
	return c.slashPage(ctx, name, rest)
}

func (c *chat) slashPage(ctx context.Context, name, rest string) error {
	request := &c.options.request
	o := &page.Options{TaskOptions: app.TaskOptions{Lane: request.Lane, Conversation: request.Conversation, Browser: c.options.browser}}
	switch name {
	case "status":
		if rest != "" && rest != "deep" {
			return app.Usagef("usage: /status [deep]")
		}
		o.Conversation = ""
		return page.PrintStatus(ctx, c.App, o, rest == "deep")
	case "models", "model", "reasoning":
		if rest == "" {
			return page.PrintModels(ctx, c.App, &o.TaskOptions)
		}
		err := page.SelectModel(ctx, c.App, &o.TaskOptions, rest, request.StrictModel)
		if err == nil && name == "model" {
			request.Model = rest
		} else if err == nil {
			request.Model = "" // or the next prompt would put the effort back
		}
		return err
	case "search", "search-all", "search-open":
		return c.search(ctx, name, rest)
	case "artifacts", "download":
		return page.SaveArtifacts(ctx, c.App, o, name == "download")
	case "dismiss-blocker":
		o.Conversation = ""
		return page.DismissBlocker(ctx, c.App, o)
	case "stop":
		return page.Stop(ctx, c.App, o)
	}
	return app.Usagef("there is no command /%s; see /help. To send it as a prompt, start with //", name)
}

func (c *chat) search(ctx context.Context, name, query string) error {
	o := &page.SearchOptions{TaskOptions: app.TaskOptions{Lane: c.options.request.Lane, Browser: c.options.browser}, All: name == "search-all"}
	if name == "search-open" {
		var choice string
		query, choice, _ = strings.Cut(query, "|")
		if o.Open = strings.TrimSpace(choice); o.Open == "" {
			o.Open = "1"
		}
	}
	opened, err := page.Search(ctx, c.App, o, query)
	if opened != nil {
		c.moveTo(opened.URL)
	}
	return err
}

func (c *chat) moveTo(conversation string) {
	r := &c.options.request
	if r.Conversation != "" || conversation != "" {
		r.Alias = ""
	}
	if conversation != "" {
		r.Project = ""
	}
	if c.held != nil {
		c.Notef("Job %s is left as it is: cbq job %[1]s", c.held.ID)
	}
	r.Conversation, c.placed, c.held = conversation, true, nil
}

func (c *chat) attach(path string) error {
	path = strings.Trim(path, `"'`) // as a terminal writes a file that is dropped on it
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		home, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		path = filepath.Join(home, rest)
	}
	trial := enqueue.Request{Prompt: "trial", Attachments: append(c.options.request.Attachments, path)}
	preview, err := trial.Preview()
	if err != nil {
		return err
	}
	noteOmissions(c.App, preview.LeftOut)
	c.options.request.Attachments = trial.Attachments
	c.Notef("%s goes with the next prompt.", filepath.Base(path))
	return nil
}

func (c *chat) dealWithHold(ctx context.Context, name string) (err error) {
	if c.held == nil {
		return app.Usagef("the last prompt is not held")
	}
	job := *c.held
	switch name {
	case "retry":
		err = c.Client.Retry(ctx, job.ID)
	case "skip":
		if err = c.Client.Skip(ctx, job.ID); err == nil {
			c.held = nil
		}
		return err
	}
	if err != nil {
		return err
	}
	return c.follow(context.WithoutCancel(ctx), job)
}
