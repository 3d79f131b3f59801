// Package fields reads the declaration of a job's fields, which is the tags of enqueue.Request, for the command
// line, batch rows, HTTP and MCP. A field is a string, bool, *int, []string, time.Duration or time.Time.
//
//	name   in rows and in JSON, where a duration has _ms after it
//	help   with the word for a flag's value in braces
//	flag   if that is not the name with dashes; - if commands take it in another way
//	short  the flag's letter
//	only   the one command that has the flag
package fields

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"cbq/enqueue"
)

// Field is one field of a request.
type Field struct {
	Name, Help, Flag, Short, Only string
	declared                      reflect.StructField
}

// All are the fields, in the order of their declaration.
var All = func() (all []Field) {
	for f := range reflect.TypeFor[enqueue.Request]().Fields() {
		tag := f.Tag.Get
		all = append(all, Field{tag("name"), tag("help"), cmp.Or(tag("flag"), strings.ReplaceAll(tag("name"), "_", "-")), tag("short"), tag("only"), f})
	}
	return all
}()

// In points to the field in a request.
func (f Field) In(r *enqueue.Request) any {
	return reflect.ValueOf(r).Elem().FieldByIndex(f.declared.Index).Addr().Interface()
}

// JSON is a request as a server takes it. Its attachments are in Files and never in Request, since each server
// has its own rule for what a caller may attach.
type JSON[File any] struct {
	Request enqueue.Request
	Files   []File
}

// Type is a struct with the fields as they are in JSON.
func (JSON[File]) Type() reflect.Type {
	var wire []reflect.StructField
	for _, f := range All {
		field, name := reflect.StructField{Name: f.declared.Name, Type: f.declared.Type}, f.Name+",omitzero"
		help := strings.NewReplacer("{", "", "}", "").Replace(f.Help)
		switch {
		case f.Name == "prompt":
			name = f.Name
		case f.Name == "attachments":
			field.Type, help = reflect.TypeFor[[]File](), "the files to attach"
		case f.Name == "schema":
			field.Type, help = reflect.TypeFor[json.RawMessage](), help+", given as an object or as its text"
		case field.Type == reflect.TypeFor[time.Duration]():
			field.Type, name = reflect.TypeFor[int32](), f.Name+"_ms,omitzero"
		}
		field.Tag = reflect.StructTag(fmt.Sprintf("json:%q jsonschema:%q", name, help))
		wire = append(wire, field)
	}
	return reflect.StructOf(wire)
}

// UnmarshalJSON refuses a field that it does not know: a misspelt "conversation" must not start a new one.
func (j *JSON[File]) UnmarshalJSON(data []byte) error {
	wire, decoder := reflect.New(j.Type()), json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(wire.Interface())
	for i, f := range All {
		value, into := wire.Elem().Field(i), f.In(&j.Request)
		if span, is := into.(*time.Duration); is {
			*span = time.Duration(value.Int()) * time.Millisecond
		} else if f.Name == "attachments" {
			j.Files = value.Interface().([]File)
		} else if raw, is := value.Interface().(json.RawMessage); is {
			if json.Unmarshal(raw, into) != nil {
				j.Request.Schema = string(raw)
			}
		} else {
			reflect.ValueOf(into).Elem().Set(value)
		}
	}
	return err
}

// Schemas describes the types whose JSON is not what their Go form suggests.
func Schemas() map[reflect.Type]*jsonschema.Schema {
	return map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[json.RawMessage](): {},
	}
}

// ParseDate reads a date, with the year first, and perhaps its time of day.
func ParseDate(text string, zone *time.Location) (at time.Time, err error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if at, err = time.ParseInLocation(layout, text, zone); err == nil {
			break
		}
	}
	return at, err
}
