// Package site holds site profiles: where an app keeps its conversations, how its page is marked up, what its
// models are called, and how long it may take. It works no browser.
package site

import (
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

// Profile is a site profile, ready for use at one address. docs/sites.md explains each field.
type Profile struct {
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
		Other        pattern `json:"other"`
		tabChatRoutes
	} `json:"routes"`
	Stream struct {
		Decoder string  `json:"decoder"`
		Send    pattern `json:"send"`
		Resume  pattern `json:"resume"`
		Record  pattern `json:"record"`

		Upload   pattern `json:"upload"`
		Uploaded pattern `json:"uploaded"`
	} `json:"stream"`
	Page    pageRules         `json:"page"`
	Models  modelRules        `json:"models"`
	Shown   map[string]string `json:"shown"` // when each of the page's controls shows, for cbq doctor
	Answers struct {
		Limit       pattern `json:"limit"`
		DieWithPage bool    `json:"die_with_page"` // the page runs the model's request, so a reload leaves a part that looks finished
		HidesCuts   bool    `json:"hides_cuts"`    // the page shows an answer that was cut for length like any other
	} `json:"answers"`
	Markdown markdown.Rules `json:"markdown"`
	Timing   Timing         `json:"timing"`

	Digest    string              `json:"-"` // changes with the profile's content and address
	Format    stream.Format       `json:"-"` // nil if the profile names no decoder
	Converter *markdown.Converter `json:"-"`
	base      *url.URL
	tagged    bool
}

// pattern is a regular expression that matches nothing when it is left out or empty.
type pattern struct{ re *regexp.Regexp }

func (p *pattern) UnmarshalText(text []byte) (err error) {
	if len(text) > 0 {
		p.re, err = regexp.Compile(string(text))
	}
	return err
}

// Matches reports whether the text holds a match.
func (p *pattern) Matches(s string) bool { return p.re != nil && p.re.MatchString(s) }

func (p *Profile) check() error {
	var missing []string
	for field, present := range map[string]bool{
		"routes.new":            p.Routes.New.re != nil,
		"routes.conversation":   !p.HasAddresses() || p.Routes.Conversation.re != nil && p.Routes.Conversation.re.NumSubexp() > 0,
		"routes.project":        p.Routes.Project.re == nil || p.Routes.Project.re.NumSubexp() > 0,
		"routes.open":           !p.HasAddresses() || strings.Contains(p.Routes.Open, "{id}"),
		"routes.temporary":      p.Routes.StartTemporary == "" || p.Routes.Temporary.Matches(p.Routes.StartTemporary),
		"page.composers":        len(p.Page.Composers) > 0,
		"page.controls.send":    len(p.Page.Controls["send"]) > 0,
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
	if !regexp.MustCompile(`^([a-z][a-z0-9-]*)?$`).MatchString(p.Page.LiteralMark) {
		return fmt.Errorf("page.literal_mark is %q; use the name of an attribute", p.Page.LiteralMark)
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
	Steady       time.Duration `json:"steady"`        // an answer without a stream must look finished for this long
	Load         time.Duration `json:"load"`          // until a page shows its composer and thread
	WarmUp       time.Duration `json:"warm_up"`       // a page that looks ready before it is gets this long after loading
	Ready        time.Duration `json:"ready"`         // until Send is enabled
	Accept       time.Duration `json:"accept"`        // until a sent prompt shows as a turn
	StableID     time.Duration `json:"stable_id"`     // until an idle new chat has its id
	Idle         time.Duration `json:"idle"`          // until a turn that is neither being answered nor finished counts as unanswered
	LookAgain    time.Duration `json:"look_again"`    // the first gap between two fresh loads for one answer; it doubles
	Stall        time.Duration `json:"stall"`         // until an answer on which nothing moves counts as stalled
	Upload       time.Duration `json:"upload"`        // until a job's attachments are uploaded
	UploadMark   time.Duration `json:"upload_mark"`   // until a chip shows that its upload is under way
	LimitBackoff time.Duration `json:"limit_backoff"` // the first wait for a usage limit that names no reset time
}

var defaultTiming = Timing{
	Steady: 2 * time.Second, Load: 30 * time.Second, Ready: 10 * time.Second, Accept: 30 * time.Second, StableID: 30 * time.Second,
	Idle: 30 * time.Second, LookAgain: 2 * time.Second, Stall: 5 * time.Minute, Upload: 5 * time.Minute, LimitBackoff: 5 * time.Minute,
}

// IsLimitNotice reports whether a turn's whole text is the app's notice of a usage limit.
func (p *Profile) IsLimitNotice(text string) bool { return p.Answers.Limit.Matches(text) }

// HasStream reports whether cbq can read the response to the page's send.
func (p *Profile) HasStream() bool { return p.Format != nil && p.Stream.Send.re != nil }

// HasRecord reports whether cbq can read the saved conversations that the page loads.
func (p *Profile) HasRecord() bool { return p.Format != nil && p.Stream.Record.re != nil }

// RouteWords is a text with every word of the profile's routes and of the paths of its requests.
func (p *Profile) RouteWords() string {
	words := p.Routes.Start + " " + p.Routes.Open
	for _, route := range []pattern{p.Routes.New, p.Routes.Provisional, p.Routes.Conversation, p.Stream.Send, p.Stream.Resume, p.Stream.Record} {
		if route.re != nil {
			words += " " + route.re.String()
		}
	}
	return words
}
