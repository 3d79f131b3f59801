package browser

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/runtime"

	"cbq/tasks"
)

var (
	//go:embed js/*/*.js
	scriptFiles embed.FS
	//go:embed js/core.js
	scriptCore string
	//go:embed js/dispatch.js
	scriptDispatch string
)

// script is an expression that runs every file in one function and gives their api.
var script = sync.OnceValue(func() string {
	sources := []string{"(() => {'use strict';", scriptCore}
	names, _ := fs.Glob(scriptFiles, "js/*/*.js") // embedded files cannot fail to be read
	for _, name := range names {
		source, _ := scriptFiles.ReadFile(name)
		sources = append(sources, string(source))
	}
	return strings.Join(append(sources, "return api;})()"), "\n")
})

// act calls an entry point with the connection's fence, which the page checks before it changes anything.
func (t *Tab) act(ctx context.Context, name string, args map[string]any, result any) error {
	fenced := map[string]any{"fence": t.browser.fence}
	maps.Copy(fenced, args)
	return t.call(ctx, name, fenced, result)
}

// call runs one entry point of the script, at most once, and decodes its value into result if that is not nil.
func (t *Tab) call(ctx context.Context, name string, args, result any) error {
	if err := t.install(ctx); err != nil {
		return err
	}
	var reply struct {
		Value   json.RawMessage
		Refusal *Trouble
	}
	if err := t.dispatch(ctx, "run", map[string]any{"name": name, "args": args}, &reply); err != nil {
		return err
	}
	switch {
	case reply.Refusal != nil && reply.Refusal.Code == "CHANGED":
		return fmt.Errorf("%w: %s", ErrChanged, reply.Refusal.Message)
	case reply.Refusal != nil:
		return reply.Refusal
	case result == nil || reply.Value == nil:
		return nil
	}
	return json.Unmarshal(reply.Value, result)
}

func (t *Tab) install(ctx context.Context) error {
	document := t.documents.Load()
	if t.script != "" && t.scriptFor == document {
		return nil
	}
	evaluated, err := send(ctx, t, runtime.Evaluate, runtime.EvaluateParams{Expression: script()})
	if err != nil {
		return err
	}
	if evaluated.ExceptionDetails != nil {
		return scriptFailed(evaluated.ExceptionDetails)
	}
	t.script, t.scriptFor = evaluated.Result.ObjectID, document
	return t.dispatch(ctx, "setUp", t.browser.profile.ScriptRules(), nil)
}

func (t *Tab) dispatch(ctx context.Context, name string, args, result any) error {
	params := runtime.CallFunctionOnParams{
		FunctionDeclaration: scriptDispatch, ObjectID: t.script,
		ReturnByValue: new(true), AwaitPromise: new(true), UserGesture: new(name == "run" && opensTab(args)),
	}
	for _, arg := range []any{name, args} {
		value, err := json.Marshal(arg)
		if err != nil {
			return err
		}
		params.Arguments = append(params.Arguments, &runtime.CallArgument{Value: value})
	}
	called, err := send(ctx, t, runtime.CallFunctionOn, params)
	if err == nil && called.ExceptionDetails != nil {
		err = scriptFailed(called.ExceptionDetails)
	}
	if err != nil {
		t.script = ""
		return err
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(called.Result.Value, result)
}

// opensTab reports whether a call needs the standing of a person's click to pass the pop-up blocker.
func opensTab(args any) bool {
	call, _ := args.(map[string]any)
	return call["name"] == "openTab" || call["name"] == "commitRework"
}

func scriptFailed(details *runtime.ExceptionDetails) error {
	text := details.Text
	if details.Exception != nil {
		text, _, _ = strings.Cut(details.Exception.Description, "\n")
	}
	return troublef(tasks.CodePageNotRecognised, "The site profile does not work on this page: %s", text)
}
