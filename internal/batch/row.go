package batch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"cbq/enqueue"
	"cbq/internal/fields"
)

// rowMaker turns records into requests.
type rowMaker struct {
	Source
	template template
	columns  columns
	seen     map[string]bool // the names in columns that some row has
	unused   map[string]bool // the names of cells that only ride along
	evident  map[string]bool // the everyday names that are fields in this table
	acting   map[string]bool // the everyday names that have set a field without --column
	apiModel bool            // a row was a request to the OpenAI API
}

func (s Source) rowMaker() (*rowMaker, error) {
	columns, err := parseColumns(s.Columns, s.Template != "")
	if err != nil {
		return nil, err
	}
	template := parseTemplate(s.Template, len(s.Defaults.Needs) > 0 || columns["needs"] != "")
	if s.Template != "" && template.columns == nil && columns["attach"]+columns["needs"] == "" {
		return nil, errors.New("the template has no {{column}}, so every row would send the same text")
	}
	return &rowMaker{
		Source: s, template: template, columns: columns,
		seen: map[string]bool{}, unused: map[string]bool{}, evident: map[string]bool{}, acting: map[string]bool{},
	}, nil
}

// noPrompt is why a row asks nothing. Such a row is reported, and the others go on.
type noPrompt string

func (n noPrompt) Error() string { return string(n) }

// synonyms are other names of fields. "key" and "body" mean something only in JSON.
var synonyms = map[string]string{"custom_id": "id", "conversation_id": "conversation", "attachments": "attach", "attachment": "attach", "at": "not_before"}

func (m *rowMaker) make(rec record) (row enqueue.Row, err error) {
	if rec.unfit != "" {
		return row, noPrompt(rec.unfit)
	}
	row.Request, row.Input = m.Defaults, rec.cells.object()
	_, api := rec.cells.find("custom_id")
	api = api && rec.json && m.Template == ""
	own, err := m.fields(rec, api)
	if err != nil {
		return row, err
	}
	prompt, has := own["prompt"]
	body, hasBody := own["body"]
	switch {
	case m.Template != "":
		needs := row.Needs
		if c, has := own["needs"]; has {
			_ = c.into(&needs) // any text is a list
		}
		row.Prompt, err = m.template.fill(append(rec.cells, rec.unlisted...), len(needs) > 0)
	case hasBody && !has:
		if err = checkEndpoint(rec.cells); err == nil {
			row.Prompt, err = apiPrompt(body.value)
		}
		m.apiModel = true
	case !has && rec.json:
		err = noPrompt(`no "prompt"; to build one from its fields, use --template`)
	case has && prompt.value[0] != '"' && prompt.text() != "":
		err = errors.New(`the "prompt" is not a string`)
	default:
		row.Prompt = prompt.text()
	}
	if err != nil {
		return row, err
	}
	if strings.TrimSpace(row.Prompt) == "" || m.Template != "" && m.template.columns == nil && own["attach"].value == nil && own["needs"].value == nil {
		return row, noPrompt("no prompt")
	}
	return row, m.set(&row, own)
}

// fields picks out the cells that mean something to cbq, and are not empty.
func (m *rowMaker) fields(rec record, api bool) (map[string]cell, error) {
	own := map[string]cell{}
	for _, c := range rec.cells {
		plain := plainName(c.name)
		names := m.columns.fieldsOf(plain)
		if len(names) > 0 {
			m.seen[plain] = true
		} else if name := m.ownField(rec, plain, api); name != "" {
			if names = []string{name}; slices.Contains(everydayNames, name) {
				m.acting[c.name] = true
			}
		} else if !slices.Contains(m.template.columns, plain) && (!api || plain != "method" && plain != "url") {
			m.unused[c.name] = true
		}
		for _, name := range names {
			switch earlier, twice := own[name]; {
			case strings.TrimSpace(c.text()) == "" && (name != "prompt" || twice):
			case twice && earlier.text() != c.text():
				return nil, fmt.Errorf("%q and %q both give the row's %s, and differ", earlier.name, c.name, name)
			default:
				own[name] = c
			}
		}
	}
	return own, nil
}

// ownField is the field that a cell gives by its name alone, or "". Beside a template that is only the id.
func (m *rowMaker) ownField(rec record, plain string, api bool) string {
	name := fieldName(plain)
	if _, hasID := rec.cells.find("id"); name == "key" && rec.json && !hasID && !api {
		name = "id"
	}
	known := name == "id" || m.Template == "" && (name == "prompt" || name == "body" && api || setters[name] != nil)
	if _, mapped := m.columns[name]; mapped || !known || slices.Contains(everydayNames, name) && !rec.json && !m.evident[name] {
		return ""
	}
	return name
}

func fieldName(column string) string { return cmp.Or(synonyms[plainName(column)], plainName(column)) }

func (m *rowMaker) set(row *enqueue.Row, own map[string]cell) error {
	has := func(name string) bool { return own[name].value != nil }
	if has("conversation") || has("lane") || has("pool") {
		row.Lane, row.Pool = "", ""
	}
	if has("conversation") {
		row.Project = ""
	}
	if has("schema") || has("fields") {
		row.Schema, row.Fields = "", ""
	}
	row.ID = strings.TrimSpace(own["id"].text())
	for name, c := range own {
		if set := setters[name]; set != nil {
			if err := set(row, c); err != nil {
				return fmt.Errorf("%q: %w", c.name, err)
			}
		}
	}
	if row.NotBefore.Equal(m.Defaults.NotBefore) {
		row.Delay = m.Delay
	}
	if fresh, _ := yes(own["new_conversation"]); fresh && has("conversation") {
		return errors.New("the row asks for a new conversation, and names an old one")
	} else if fresh {
		row.Conversation = ""
	}
	if has("conversation") && row.Conversation == "current" {
		return errors.New(`a row cannot follow up in "current"; give --conversation current for the whole file`)
	}
	for _, name := range []string{"conversation", "alias", "model", "attach", "tool", "schema", "fields"} {
		if has(name) {
			row.Variant += name + "=" + strings.TrimSpace(own[name].text()) + "\n"
		}
	}
	for i := len(m.Defaults.Attachments); i < len(row.Attachments); i++ {
		if !filepath.IsAbs(row.Attachments[i]) {
			row.Attachments[i] = filepath.Join(filepath.Dir(m.Path), row.Attachments[i])
		}
	}
	return nil
}

type setter func(*enqueue.Row, cell) error

// setters has one for each field of a request, but for the prompt and the key, for which a row has its id.
var setters = func() map[string]setter {
	all := map[string]setter{"new_conversation": func(_ *enqueue.Row, c cell) error { return c.into(new(bool)) }}
	for _, f := range fields.All {
		if f.Name == "prompt" || f.Name == "key" {
			continue
		}
		all[fieldName(f.Name)] = func(r *enqueue.Row, c cell) error { return c.into(f.In(&r.Request)) }
		if _, is := f.In(&enqueue.Request{}).(*time.Duration); is {
			all[f.Name+"_ms"] = func(r *enqueue.Row, c cell) error {
				return cell{value: quote(strings.TrimSpace(c.text()) + "ms")}.into(f.In(&r.Request))
			}
		}
	}
	return all
}()

// into stores a cell in a field. A list grows.
func (c cell) into(field any) (err error) {
	text := strings.TrimSpace(c.text())
	switch field := field.(type) {
	case *string:
		*field = text
	case *bool:
		*field, err = yes(c)
	case **int:
		*field = new(int)
		**field, err = strconv.Atoi(text)
	case *time.Duration:
		*field, err = time.ParseDuration(text)
	case *time.Time:
		if *field, err = fields.ParseDate(text, time.Local); err != nil {
			return fmt.Errorf("write %q with the year first, as in 2027-01-31 06:00", text)
		}
	case *[]string:
		var items []string
		if json.Unmarshal(c.value, &items) != nil {
			items = strings.Split(text, "\n")
		}
		*field = slices.Concat(*field, slices.DeleteFunc(items, func(item string) bool { return strings.TrimSpace(item) == "" }))
	}
	return err
}

func yes(c cell) (bool, error) {
	switch plainName(c.text()) {
	case "true", "yes", "y", "1":
		return true, nil
	case "false", "no", "n", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", c.text())
}
