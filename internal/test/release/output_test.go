package release

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cbq/internal/server"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// values decodes output that is JSON lines.
func values(r *rig.Rig, output string) (all []any) {
	r.T.Helper()
	for decoder := json.NewDecoder(strings.NewReader(output)); decoder.More(); {
		all = append(all, nil)
		r.Must(decoder.Decode(&all[len(all)-1]))
	}
	return all
}

// fieldsOf lists the paths in a JSON value. A job's own fields are pinned with the Go API.
func fieldsOf(path string, value any) (paths []string) {
	switch v := value.(type) {
	case []any:
		for _, element := range v {
			paths = append(paths, fieldsOf(path+"[]", element)...)
		}
	case map[string]any:
		_, isJob := v["prompt_sha256"]
		for name, field := range v {
			if _, own := jobFields[name]; !isJob || !own {
				paths = append(append(paths, path+"."+name), fieldsOf(path+"."+name, field)...)
			}
		}
		if isJob {
			paths = append(paths, path+" is a job")
		}
	}
	return paths
}

var jobFields = func() map[string]struct{} {
	names := map[string]struct{}{}
	for field := range reflect.TypeFor[tasks.Job]().Fields() {
		names[strings.Split(field.Tag.Get("json"), ",")[0]] = struct{}{}
	}
	return names
}()

func TestJSONFieldsToolsAndMetrics(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile("[timing]\nsteady = '150ms'")
	r.App.Script(func(send standin.Send) standin.Reply {
		if send.Prompt == "bad" {
			return standin.Reply{Error: "Something went wrong."}
		}
		return standin.Reply{Text: standin.DefaultAnswer(send.Prompt)}
	})
	r.Worker("--listen", "127.0.0.1:0")

	var lines []string
	// note runs a command, in which name is followed by the other arguments.
	note := func(code int, name string, args ...string) {
		t.Helper()
		r.Renew()
		printed := values(r, r.Exits(code, append(append(strings.Fields(name), args...), "--json")...).Stdout)
		if len(printed) == 0 {
			t.Fatalf("cbq %s printed nothing", name)
		}
		for _, value := range printed {
			lines = append(lines, fieldsOf(name+" ", value)...)
		}
	}
	note(0, "ask --download-artifacts", "--alias", "a", "tides")
	note(0, "ask --events", "-c", "a", "events")
	note(5, "page watch", "--wait-ready", "--timeout", "1s")
	note(0, "recover edit", "-c", "a")
	note(0, "recover branch", "-c", "a")
	note(0, "enqueue", "-c", "a", "queued")
	rows := r.WriteFile("rows.csv", "id,prompt\nr1,row\n")
	note(0, "enqueue --dry-run --file", rows)
	note(0, "enqueue --file", rows, "-c", "a")
	note(0, "results --wait", "--batch", "rows")
	for _, name := range []string{
		"page status", "page status --deep", "page latest", "page models", "page model High", "page artifacts", "page screenshot", "page tabs", "page stop",
		"page dismiss-blocker", "page search tides", "sync", "export", "export --summary", "export --rebuild", "recover queue", "recover interrupted",
		"conversations", "doctor", "version", "pause", "resume", "dashboard --print",
	} {
		note(0, name)
	}
	failed := r.Enqueue("-c", "a", "bad")
	note(3, "wait", failed)
	note(0, "job", failed)
	note(0, "status")
	note(0, "skip-failed")
	aside := r.Enqueue("--needs-approval", "--after", "1h", "aside")
	note(0, "amend", aside, "amended")
	for _, verb := range []string{"approve", "park", "unpark", "cancel", "retry", "skip"} {
		note(0, verb, aside)
	}
	note(0, "jobs")
	note(0, "journal")
	note(0, "prune --dry-run", "--older-than", "1h")
	pin(t, "json", lines)
	pin(t, "mcp", tools(r))
	pin(t, "listener", served(r))
}

func tools(r *rig.Rig) (lines []string) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.Ctx, &mcp.CommandTransport{Command: r.Command("mcp")}, nil)
	r.Must(err)
	defer session.Close()
	for tool, err := range session.Tools(r.Ctx, nil) {
		r.Must(err)
		for side, schema := range map[string]any{"takes": tool.InputSchema, "gives": tool.OutputSchema} {
			described, _ := schema.(map[string]any)
			properties, _ := described["properties"].(map[string]any)
			for name := range properties {
				lines = append(lines, tool.Name+" "+side+" "+name)
			}
		}
	}
	return lines
}

// served lists the routes that need no token, and cbq's metrics with their labels.
func served(r *rig.Rig) (lines []string) {
	listener, err := server.Find(r.Ctx, r.Env["CBQ_DATA_DIR"])
	r.Must(err)
	var body []byte
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		response, err := http.Get(listener.URL + path)
		r.Must(err)
		body, err = io.ReadAll(response.Body)
		r.Must(errors.Join(err, response.Body.Close()))
		lines = append(lines, "GET "+path+" "+response.Status)
	}
	for _, series := range regexp.MustCompile(`(?m)^cbq_\S+`).FindAllString(string(body), -1) {
		lines = append(lines, regexp.MustCompile(`="[^"]*"`).ReplaceAllString(series, ""))
	}
	return lines
}
