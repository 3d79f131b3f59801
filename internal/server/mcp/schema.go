package mcp

import (
	"context"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cbq/internal/server/bulk"
)

// schemaOf describes a tool's input or output. It panics, as the SDK does, on a type that JSON cannot hold.
func schemaOf(t reflect.Type) *jsonschema.Schema {
	known, err := bulk.Schemas[string]()
	var schema *jsonschema.Schema
	if err == nil {
		schema, err = jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: known})
	}
	if err != nil {
		panic(err)
	}
	fillProperties(schema)
	return schema
}

// fillProperties gives every object some, if only none: OpenAI refuses a tool without.
func fillProperties(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if schema.Properties == nil && schema.Type == "object" {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	fillProperties(schema.Items)
	for _, property := range schema.Properties {
		fillProperties(property)
	}
}

// addRaw adds a tool, with the schemas of its types unless it has its own.
func addRaw[In, Out any](m *mcp.Server, tool *mcp.Tool, run mcp.ToolHandlerFor[In, Out]) {
	if tool.InputSchema == nil {
		tool.InputSchema = schemaOf(reflect.TypeFor[In]())
	}
	tool.OutputSchema = schemaOf(reflect.TypeFor[Out]())
	mcp.AddTool(m, tool, run)
}

func add[In, Out any](m *mcp.Server, name, description string, hints *mcp.ToolAnnotations, run func(context.Context, In) (Out, error)) {
	addRaw(m, &mcp.Tool{Name: name, Description: description, Annotations: hints},
		func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
			out, err := run(ctx, in)
			return nil, out, err
		})
}
