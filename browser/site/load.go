package site

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"cbq/browser/internal/chatgpt"
	"cbq/browser/internal/markdown"
	"cbq/browser/internal/openai"
	"cbq/browser/internal/stream"
)

// builtIn has a folder for each built-in profile, whose files together make it up.
//
//go:embed builtin
var builtIn embed.FS

// Default names the profile that is used if none is named.
const Default = "chatgpt"

// Decoders has the formats that stream.decoder can name.
var Decoders = map[string]stream.Format{"chatgpt": chatgpt.Format{}, "openai": openai.Format{}}

// spellings are the fields that say how models, efforts and formulas are written, which other apps copy from the
// default one. They find nothing on a page, so they cannot mislead a profile that has no use for them.
var spellings = []string{"models.family", "models.letters", "page.picker.flyout_mode", "page.picker.step_noise", "markdown.math_source"}

// readProfile reads a built-in profile, or lays a file over the one that it extends. A file with a name of
// its own and no "extends" stands alone, over only the default profile's spellings.
func readProfile(name string) (map[string]any, error) {
	tables, err := readBuiltIn(name)
	if tables != nil || err != nil {
		return tables, err
	}
	if _, err := toml.DecodeFile(name, &tables); err != nil {
		return nil, fmt.Errorf("neither built in (chatgpt, llamacpp, streamlit) nor a readable TOML file: %w", err)
	}
	parent, extends := tables["extends"].(string)
	delete(tables, "extends")
	base, err := readBuiltIn(cmp.Or(parent, Default))
	if base == nil && err == nil {
		err = fmt.Errorf("extends %q, which is not built in; use chatgpt, llamacpp or streamlit", parent)
	}
	if !extends && tables["name"] != nil {
		var spelled map[string]any
		for _, field := range spellings {
			spelled = overlay(spelled, only(base, field))
		}
		base = spelled
	}
	return overlay(base, tables), err
}

// only returns tables that hold nothing but the field with this dotted name.
func only(tables map[string]any, field string) map[string]any {
	key, rest, _ := strings.Cut(field, ".")
	if inner, isTable := tables[key].(map[string]any); isTable {
		return map[string]any{key: only(inner, rest)}
	}
	return map[string]any{key: tables[key]}
}

// readBuiltIn returns nil if no built-in profile has the name.
func readBuiltIn(name string) (tables map[string]any, err error) {
	files, _ := fs.ReadDir(builtIn, "builtin/"+name)
	for _, file := range files {
		var part map[string]any
		if _, err := toml.DecodeFS(builtIn, "builtin/"+name+"/"+file.Name(), &part); err != nil {
			return nil, err
		}
		tables = overlay(tables, part)
	}
	return tables, nil
}

// overlay merges tables key by key. Any other value, a list too, replaces the one beneath it.
func overlay(base, over map[string]any) map[string]any {
	if base == nil {
		return over
	}
	for key, value := range over {
		inner, isTable := value.(map[string]any)
		if under, ok := base[key].(map[string]any); ok && isTable {
			value = overlay(under, inner)
		}
		base[key] = value
	}
	return base
}

// Load loads a built-in profile by its name, or a profile file by its path; "" is ChatGPT. A webURL
// that is not empty replaces the profile's own.
func Load(name, webURL string) (*Profile, error) {
	name = cmp.Or(name, Default)
	profile, err := load(name, webURL)
	if err != nil {
		return nil, fmt.Errorf("site profile %s: %w", name, err)
	}
	return profile, nil
}

func load(name, webURL string) (*Profile, error) {
	tables, err := readProfile(name)
	if err != nil {
		return nil, err
	}
	if err := readDurations(tables); err != nil {
		return nil, err
	}
	asJSON, err := json.Marshal(tables)
	if err != nil {
		return nil, err
	}
	p := &Profile{Timing: defaultTiming}
	decoder := json.NewDecoder(bytes.NewReader(asJSON))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(p); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if err := p.check(); err != nil {
		return nil, err
	}

	webURL = cmp.Or(webURL, p.URL)
	if p.base, err = url.Parse(webURL); err != nil || p.base.Host == "" || p.base.Scheme != "http" && p.base.Scheme != "https" {
		return nil, fmt.Errorf("the web URL %q is not an http or https address; set it with --web-url", webURL)
	}
	p.base.Path = cmp.Or(p.base.Path, "/") // as a browser spells it, or a change of fragment would pass for a load
	p.Page.Origin, p.Page.LiteralMark = originOf(p.base), cmp.Or(p.Page.LiteralMark, chatgpt.LiteralMark)
	p.Digest = fmt.Sprintf("%.8x", sha256.Sum256(append(asJSON, p.Address("", "")...)))
	if p.Format = Decoders[p.Stream.Decoder]; p.Format == nil && p.Stream.Decoder != "" {
		return nil, fmt.Errorf("stream.decoder is %q; use chatgpt or openai, or leave it empty", p.Stream.Decoder)
	}
	p.Markdown.MathSource = cmp.Or(p.Markdown.MathSource, "data-math-source")
	p.Converter, err = markdown.New(p.Markdown)
	return p, err
}

// readDurations turns the timing table's texts, such as "1.5s", into durations.
func readDurations(tables map[string]any) error {
	timing, _ := tables["timing"].(map[string]any)
	for name, value := range timing {
		d, err := time.ParseDuration(fmt.Sprint(value))
		if err != nil {
			return fmt.Errorf("timing.%s: %w", name, err)
		}
		if d <= 0 {
			return fmt.Errorf("timing.%s: the duration %s is not above zero", name, value)
		}
		timing[name] = d
	}
	return nil
}
