package api

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"cbq/enqueue"
	"cbq/internal/ledger/inspect"
	"cbq/internal/server/bulk"
	"cbq/tasks"
)

type object = map[string]any

// named are the types to which the document refers by a name.
var named = map[string]any{
	"Job": tasks.Job{}, "Round": tasks.Round{}, "File": tasks.File{}, "Event": tasks.Event{}, "Amendment": tasks.Amendment{},
	"Incident": tasks.Incident{}, "Branch": tasks.Branch{}, "Status": tasks.Status(""),
	"JobSummary": jobSummary{}, "JobDetail": jobDetail{}, "JobPage": jobPage{}, "Lane": laneView{}, "Lanes": laneList{},
	"FailureGroup": failureGroup{}, "Failures": failureList{}, "Journal": journalPage{}, "Skipped": skipReport{}, "Problem": problem{},
	"Enqueue": enqueueBody{}, "Condition": condition{}, "Amend": amendBody{}, "Resolve": resolveBody{}, "SkipFailed": skipFailedBody{},
	"Preview": enqueue.Preview{}, "Waited": waited{}, "StartBatch": startBody{}, "Started": bulk.Started{}, "Batch": inspect.BatchProgress{}, "Batches": batchList{},
	"Rows": rowPage{}, "SteerBatch": steerBody{}, "Steered": enqueue.Steered{},
	"Conversation": conversationDetail{}, "Conversations": conversationPage{}, "Matches": matchList{},
}

// OpenAPI describes the routes.
func OpenAPI() (map[string]any, error) {
	schemas, err := namedSchemas()
	paths := map[string]object{}
	for _, r := range (&server{}).routes() {
		method, path, _ := strings.Cut(r.pattern, " ")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(method)] = r.describe(schemas)
	}
	return object{
		"openapi": "3.1.0", "servers": []object{{"url": Root}}, "security": []object{{"token": []string{}}}, "paths": paths,
		"info": object{"title": "cbq", "version": "1", "description": fmt.Sprintf("The API of a cbq worker. A body is JSON of at most %d MiB. Replies may gain fields.", MaxBody>>20)},
		"components": object{
			"schemas":         schemas,
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer", "description": "The content of the file token in the data directory."}},
			"responses": object{"Problem": object{
				"content":     content(reflect.TypeFor[problem]()),
				"description": "400 malformed, 401 no token, 403 foreign Host or Origin, 404 unknown, 405 wrong method, 409 does not fit the job's state, 413 too long, 503 Redis away, 504 the worker has not looked yet",
			}},
		},
	}, err
}

func (r route) describe(schemas map[string]*jsonschema.Schema) object {
	parameters, text := []object{}, object{"type": "string"}
	for _, name := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(r.pattern, -1) {
		parameters = append(parameters, object{"name": name[1], "in": "path", "required": true, "schema": text})
	}
	for _, p := range r.query {
		parameters = append(parameters, object{"name": p.name, "in": "query", "description": p.help, "schema": text})
	}
	success := object{"description": "Success", "content": object{cmp.Or(r.media, "application/json"): object{}}}
	if nameOf(r.reply) != "" {
		success["content"] = content(r.reply)
	}
	operation := object{
		"operationId": r.id, "summary": r.summary, "parameters": parameters,
		"responses": object{"200": success, "default": object{"$ref": "#/components/responses/Problem"}},
	}
	if body := schemas[nameOf(r.body)]; body != nil {
		body.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}} // none, unlike a reply
		operation["requestBody"] = object{"required": len(body.Required) > 0, "content": content(r.body)}
	}
	return operation
}

func nameOf(t reflect.Type) string {
	for name, value := range named {
		if reflect.TypeOf(value) == t {
			return name
		}
	}
	return ""
}

func reference(t reflect.Type) *jsonschema.Schema {
	return &jsonschema.Schema{Ref: "#/components/schemas/" + nameOf(t)}
}

func content(t reflect.Type) object {
	return object{"application/json": object{"schema": reference(t)}}
}

func enum[T ~string](values []T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

func namedSchemas() (map[string]*jsonschema.Schema, error) {
	schemas := map[string]*jsonschema.Schema{"Status": enum(tasks.Statuses())}
	for name, value := range named {
		t := reflect.TypeOf(value)
		if body, is := value.(enqueueBody); is {
			t = body.Type()
		} else if t.Kind() != reflect.Struct {
			continue
		}
		known, err := bulk.Schemas[enqueue.InlineFile]()
		if err != nil {
			return nil, err
		}
		known[reflect.TypeFor[tasks.RoundState]()] = enum(tasks.RoundStates())
		for _, value := range named {
			// What a type embeds is spelt out in it.
			if other := reflect.TypeOf(value); other != t && (!t.Field(0).Anonymous || other != t.Field(0).Type) {
				known[other] = reference(other)
			}
		}
		schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: known})
		if err != nil {
			return nil, err
		}
		for _, property := range schema.Properties {
			if property.Ref != "" {
				property.Types = nil // a pointer makes it null alone; such a field is left out instead
			}
		}
		schema.AdditionalProperties, schemas[name] = nil, schema
	}
	return schemas, nil
}
