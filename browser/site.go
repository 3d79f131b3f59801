package browser

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"cbq/browser/internal/markdown"
	"cbq/browser/internal/stream"
	"cbq/tasks"
)

// Site is a site profile, ready for use at one address.
type Site struct {
	profile  profile
	base     *url.URL
	format   stream.Format // nil if the profile names no decoder
	markdown *markdown.Converter
}

// profile is a profile file. docs/sites.md explains each field.
type profile struct {
	Name        string   `json:"name"`
	URL         string   `json:"url"`
	SignInHosts []string `json:"sign_in_hosts"`
	Routes      struct {
		Start        string  `json:"start"`
		Open         string  `json:"open"`
		New          pattern `json:"new"`
		Provisional  pattern `json:"provisional"`
		Conversation pattern `json:"conversation"`
		Project      pattern `json:"project"`
	} `json:"routes"`
	Stream struct {
		Decoder string  `json:"decoder"`
		Send    pattern `json:"send"`
		Resume  pattern `json:"resume"`
		Record  pattern `json:"record"`
	} `json:"stream"`
	Page    pageRules         `json:"page"`
	Models  modelRules        `json:"models"`
	Shown   map[string]string `json:"shown"` // when each of the page's controls shows, for cbq doctor
	Answers struct {
		Limit       pattern `json:"limit"`
		DieWithPage bool    `json:"die_with_page"`
		HidesCuts   bool    `json:"hides_cuts"`
	} `json:"answers"`
	Markdown struct {
		Drop       string `json:"drop"`
		Keep       string `json:"keep"`
		CodeBlock  string `json:"code_block"`
		CodeBody   string `json:"code_body"`
		CodeLine   string `json:"code_line"`
		CodeHeader string `json:"code_header"`
		CodeGap    string `json:"code_gap"`
		Diagram    string `json:"diagram"`
		Citation   string `json:"citation"`
	} `json:"markdown"`
	Timing struct {
		Steady       span `json:"steady"`
		Load         span `json:"load"`
		WarmUp       span `json:"warm_up"`
		Ready        span `json:"ready"`
		Accept       span `json:"accept"`
		StableID     span `json:"stable_id"`
		Idle         span `json:"idle"`
		LookAgain    span `json:"look_again"`
		Stall        span `json:"stall"`
		Upload       span `json:"upload"`
		LimitBackoff span `json:"limit_backoff"`
	} `json:"timing"`
}

// pageRules is the part of a profile that the page's script works from.
type pageRules struct {
	Origin    string `json:"origin"`
	Active    string `json:"active"`
	Chats     string `json:"chats"`
	Dialog    string `json:"dialog"`
	Composers map[string]struct {
		CSS    string `json:"css"`
		Insert string `json:"insert"`
	} `json:"composers"`
	Controls    map[string]control `json:"controls"`
	Picker      pickerRules        `json:"picker"`
	Attachments attachmentRules    `json:"attachments"`
	Rework      reworkRules        `json:"rework"`
	Thread      struct {
		Turn           string   `json:"turn"`
		UserTurn       string   `json:"user_turn"`
		User           string   `json:"user"`
		Assistant      string   `json:"assistant"`
		Prompt         string   `json:"prompt"`
		PromptNoise    string   `json:"prompt_noise"`
		PromptMarkdown bool     `json:"prompt_markdown"`
		Folded         string   `json:"folded"`
		Loading        string   `json:"loading"`
		Answer         string   `json:"answer"`
		Finished       string   `json:"finished"`
		Unfinished     string   `json:"unfinished"`
		Writing        string   `json:"writing"`
		Error          string   `json:"error"`
		ErrorControl   string   `json:"error_control"`
		ErrorAfter     string   `json:"error_after"`
		MessageIDs     []string `json:"message_ids"`
		TurnMessageID  string   `json:"turn_message_id"`
		TurnID         string   `json:"turn_id"`
		ConversationID string   `json:"conversation_id"`
		Whole          bool     `json:"whole"`
	} `json:"thread"`
	Blockers map[string]struct {
		Code   tasks.Code `json:"code"`
		What   string     `json:"what"`
		CSS    string     `json:"css"`
		Text   string     `json:"text"`
		Title  string     `json:"title"`
		Close  control    `json:"close,omitempty"`
		Escape bool       `json:"escape"`
	} `json:"blockers"`
	Status    statusRules   `json:"status"`
	Artifacts artifactRules `json:"artifacts"`
	Search    searchRules   `json:"search"`
}

// control lists the ways to find one control.
type control []struct {
	CSS   string `json:"css"`
	Label string `json:"label"`
}

// pattern is a regular expression that matches nothing when it is left out or empty.
type pattern struct{ re *regexp.Regexp }

func (p *pattern) UnmarshalText(text []byte) (err error) {
	if len(text) > 0 {
		p.re, err = regexp.Compile(string(text))
	}
	return err
}

func (p *pattern) matches(s string) bool { return p.re != nil && p.re.MatchString(s) }

// span is a duration written as "1.5s".
type span time.Duration

func (s *span) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	if err == nil && d <= 0 {
		err = fmt.Errorf("the duration %s is not above zero", text)
	}
	*s = span(d)
	return err
}

// LoadSite loads a built-in profile by its name, or a profile file by its path; "" is ChatGPT. A webURL
// that is not empty replaces the profile's own.
func LoadSite(name, webURL string) (*Site, error) {
	name = cmp.Or(name, defaultSite)
	site, err := loadSite(name, webURL)
	if err != nil {
		return nil, fmt.Errorf("site profile %s: %w", name, err)
	}
	return site, nil
}

func loadSite(name, webURL string) (*Site, error) {
	tables, err := readProfile(name)
	if err != nil {
		return nil, err
	}
	asJSON, err := json.Marshal(tables)
	if err != nil {
		return nil, err
	}
	s := &Site{}
	decoder := json.NewDecoder(bytes.NewReader(asJSON))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s.profile); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if err := s.profile.check(); err != nil {
		return nil, err
	}

	webURL = cmp.Or(webURL, s.profile.URL)
	if s.base, err = url.Parse(webURL); err != nil || s.base.Host == "" || s.base.Scheme != "http" && s.base.Scheme != "https" {
		return nil, fmt.Errorf("the web URL %q is not an http or https address; set it with --web-url", webURL)
	}
	s.profile.Page.Origin = originOf(s.base)
	if decoder := s.profile.Stream.Decoder; decoder != "" {
		var known bool
		if s.format, known = stream.Lookup(decoder); !known {
			return nil, fmt.Errorf("stream.decoder is %q; use chatgpt or openai, or leave it empty", decoder)
		}
	}
	s.markdown, err = markdown.New(markdown.Rules(s.profile.Markdown))
	return s, err
}

func (p *profile) check() error {
	var missing []string
	for field, present := range map[string]bool{
		"routes.new":            p.Routes.New.re != nil,
		"routes.conversation":   p.Routes.Conversation.re != nil && p.Routes.Conversation.re.NumSubexp() > 0,
		"routes.project":        p.Routes.Project.re == nil || p.Routes.Project.re.NumSubexp() > 0,
		"routes.open":           strings.Contains(p.Routes.Open, "{id}"),
		"page.composers":        len(p.Page.Composers) > 0,
		"page.controls.send":    len(p.Page.Controls["send"]) > 0,
		"page.controls.stop":    len(p.Page.Controls["stop"]) > 0,
		"page.thread.turn":      p.Page.Thread.Turn != "",
		"page.thread.user":      p.Page.Thread.User != "",
		"page.thread.assistant": p.Page.Thread.Assistant != "",
		"page.thread.answer":    p.Page.Thread.Answer != "",
		"page.thread.finished":  p.Page.Thread.Finished != "",
	} {
		if !present {
			missing = append(missing, field)
		}
	}
	if slices.Sort(missing); len(missing) > 0 {
		return fmt.Errorf("missing or incomplete: %s", strings.Join(missing, ", "))
	}
	for name, composer := range p.Page.Composers {
		if !slices.Contains([]string{"paste-paragraphs", "paste-literal", "paste-text", "markup", "value"}, composer.Insert) {
			return fmt.Errorf("page.composers.%s.insert is %q; use paste-paragraphs, paste-literal, paste-text, markup or value", name, composer.Insert)
		}
	}
	for name, blocker := range p.Page.Blockers {
		if status := blocker.Code.Status(); status != tasks.StatusWaiting && status != tasks.StatusNeedsRecovery {
			return fmt.Errorf("page.blockers.%s.code is %q; use the code of a hold, such as %s", name, blocker.Code, tasks.CodeUIBlocked)
		}
	}
	return nil
}

// Timing is how long a site may take over each thing that cbq waits for.
type Timing struct {
	Steady       time.Duration // an answer without a stream must look finished for this long
	Load         time.Duration // until a page shows its composer and thread
	WarmUp       time.Duration // a page that looks ready before it is gets this long after loading
	Ready        time.Duration // until Send is enabled
	Accept       time.Duration // until a sent prompt shows as a turn
	StableID     time.Duration // until an idle new chat has its id
	Idle         time.Duration // until a turn that is neither being answered nor finished counts as unanswered
	LookAgain    time.Duration // the first gap between two fresh loads for one answer; it doubles
	Stall        time.Duration // until an answer on which nothing moves counts as stalled
	Upload       time.Duration // until a job's attachments are uploaded
	LimitBackoff time.Duration // the first wait for a usage limit that names no reset time
}

// Timing returns the profile's timing, with defaults for what it leaves out.
func (s *Site) Timing() Timing {
	t := s.profile.Timing
	or := func(given span, seconds int) time.Duration {
		return cmp.Or(time.Duration(given), time.Duration(seconds)*time.Second)
	}
	return Timing{
		Steady: or(t.Steady, 2), Load: or(t.Load, 30), WarmUp: or(t.WarmUp, 0), Ready: or(t.Ready, 10),
		Accept: or(t.Accept, 30), StableID: or(t.StableID, 30), Idle: or(t.Idle, 30),
		LookAgain: or(t.LookAgain, 2), Stall: or(t.Stall, 300), Upload: or(t.Upload, 300), LimitBackoff: or(t.LimitBackoff, 300),
	}
}

// AnswersDieWithPage reports whether the page itself runs the model's request, so that a reload leaves a
// partial answer that looks finished.
func (s *Site) AnswersDieWithPage() bool { return s.profile.Answers.DieWithPage }

// HidesCuts reports whether the page shows an answer that was cut for length like any other.
func (s *Site) HidesCuts() bool { return s.profile.Answers.HidesCuts }

// IsLimitNotice reports whether a turn's whole text is the app's notice of a usage limit.
func (s *Site) IsLimitNotice(text string) bool { return s.profile.Answers.Limit.matches(text) }

// Markdown rebuilds the answer of an exchange that was read with its HTML.
func (s *Site) Markdown(ex *Exchange) (string, error) {
	var parts []string
	for _, html := range ex.HTML {
		document, err := s.markdown.Convert(html)
		if err != nil {
			return "", &Trouble{tasks.CodeAnswerUnreadable, "The answer is finished, but the page does not show all of it: " + err.Error() + "."}
		}
		if document.Markdown != "" {
			parts = append(parts, document.Markdown)
		}
	}
	return strings.Join(parts, "\n\n"), nil
}
