package learn

import (
	"context"
	"errors"
	"slices"
	"strings"

	"cbq/browser/site"
)

// study is the work on a finished lesson.
type study struct {
	*Lesson
	*chat
	*corpus
	Result
	old    *site.Profile     // the profile to mend, or nil
	frames []*frame          // of the corpus
	selves map[int64][]*node // each node in all of its frames

	sides                                   [2]pair // the highest nodes with only the prompt, and only the answer, of each exchange
	users                                   pair
	bodies, sends                           []*node
	turn, user, assistant, answer, composer *selector

	partial, growing []*frame           // in which an answer is not whole; and of those, in which it has grown
	unfinished       map[*frame][]*node // the newest reply of each partial frame

	conversation         string
	promptIDs, answerIDs [2]string
	streamed, recorded   bool
}

// Result is what a lesson has taught.
type Result struct {
	// Mends is true if Fields are changes to a profile, and false if they are a whole one.
	Mends  bool
	Fields []Field
	Missed []Missed
}

// Missed is a part that could not be learned, and without which a profile still works.
type Missed struct {
	Field string `json:"field"`
	Why   string `json:"why"`
}

// Fits reports whether any of the main parts of a profile, which must be that of the lesson's tab, matched the page.
func (l *Lesson) Fits(profile *site.Profile) bool {
	for _, post := range l.heard.Posts() {
		if profile.Stream.Send.Matches(post.Path) {
			return true
		}
	}
	return slices.ContainsFunc(l.final.nodes, func(n *node) bool {
		return slices.Contains(n.Known, "page.composers") || slices.Contains(n.Known, "page.thread.turn")
	})
}

// Study works out a profile from a lesson that was watched to its end. With old, which must be the profile of the
// lesson's tab, it gives only the fields in which that is wrong.
func (l *Lesson) Study(ctx context.Context, old *site.Profile) (Result, error) {
	found, err := l.findChat()
	if err != nil {
		return Result{}, err
	}
	if found.exchanges[1].prompt.Shadowed || found.exchanges[1].body.Shadowed || l.rounds[1].composer.Shadowed ||
		slices.ContainsFunc(found.exchanges[1].content, func(n *node) bool { return n.parent.Shadowed }) {
		return Result{}, errors.New("the chat is drawn inside shadow roots, where a profile's selectors cannot reach")
	}
	s := &study{Lesson: l, chat: found, old: old, Result: Result{Mends: old != nil}, selves: map[int64][]*node{}, unfinished: map[*frame][]*node{}}
	for _, r := range l.rounds {
		for _, f := range slices.Concat([]*frame{r.empty, r.sent}, r.after) {
			if f != l.final && !slices.Contains(s.frames, f) {
				s.frames = append(s.frames, f)
			}
		}
	}
	s.frames = append(s.frames, l.final)
	s.corpus = newCorpus(s.frames, l.traits)
	for _, n := range s.nodes {
		s.selves[n.ID] = append(s.selves[n.ID], n)
	}

	s.learnRoutes()
	s.learnStream(ctx)
	for _, step := range []func() error{s.learnComposer, s.learnTurns, s.learnRoles, s.learnSend, s.learnPrompt, s.learnAnswer, s.learnSigns} {
		if err := step(); err != nil {
			return Result{}, err
		}
	}
	s.learnIDs()
	s.learnChats()
	if old == nil {
		s.assumeTheWorst()
	} else if s.Fields != nil {
		s.miss("page.thread.error, page.blockers, page.picker, page.attachments", "these stay as they were, and may have changed too")
	}
	s.learnAlarms()
	return s.Result, nil
}

// learnAlarms stands in for the errors that a lesson cannot show: the driver is to doubt whatever looks like one,
// unless the lesson's answers had it too.
func (s *study) learnAlarms() {
	var known []string
	watched := s.old != nil && s.old.Page.Alarms.Watch
	if watched {
		known = s.old.Page.Alarms.Usual
	} else if s.Fields != nil {
		s.write("page.alarms.watch", true, "Hold an answer that comes with anything that looks like an error.")
	}
	usual := filter(slices.Concat(s.rounds[0].alarms, s.rounds[1].alarms), func(mark string) bool { return !slices.Contains(known, mark) })
	if usual != nil && (watched || s.Fields != nil) {
		s.write("page.alarms.usual", slices.Compact(slices.Sorted(slices.Values(slices.Concat(known, usual)))), "What looks like one, but came with the lesson's answers.")
	}
}

// assumeTheWorst sets what two answers that went well cannot show.
func (s *study) assumeTheWorst() {
	s.write("page.dialog", "[role=dialog], [role=alertdialog], dialog[open]", "Any dialog.")
	if !s.recorded {
		s.write("answers.die_with_page", true, "Assumed: a reload ends an answer. If the app's server goes on with it, remove this.")
	}
	if !s.recorded && s.streamed {
		s.write("answers.hides_cuts", true, "Assumed: only the stream says that an answer was cut for length.")
	}
	s.write("timing.warm_up", "1s", "Assumed: the page may drop a prompt in its first moments. If it never does, remove this.")
	s.miss("page.picker, page.attachments", "models and files are not learned")
}

func (s *study) each(test func(i int, ex *exchange) bool) bool {
	return test(0, &s.exchanges[0]) && test(1, &s.exchanges[1])
}

// part keeps a field of the old profile if it fits, and otherwise writes what find gives. It is nil if that is.
func (s *study) part(field, why string, fits func(*selector) bool, find func() *selector) *selector {
	if known := s.corpus.known(field); s.old != nil && fits(known) {
		return known
	}
	found := find()
	if found != nil && (found.css != "" || s.old != nil) {
		s.write(field, found.css, why)
	}
	return found
}

// blankIf empties a field of the old profile that now matches something that it must not.
func (s *study) blankIf(field string, wrong func(*node) bool) {
	if s.old == nil || !slices.ContainsFunc(filter(s.nodes, s.corpus.known(field).has), wrong) {
		return
	}
	var nothing any = ""
	if strings.HasPrefix(field, "page.controls.") {
		nothing = []any{}
	}
	s.write(field, nothing, "It matches something else now.")
}

func (s *study) write(field string, value any, why string) {
	s.Fields = append(s.Fields, Field{field, value, why})
}

func (s *study) writeControl(field, why string, ways ...*selector) {
	var control []any
	for _, way := range ways {
		one := map[string]any{"css": way.css}
		if way.label != "" {
			one["label"] = way.label
		}
		control = append(control, one)
	}
	s.write(field, control, why)
}

func (s *study) miss(field, why string) { s.Missed = append(s.Missed, Missed{field, why}) }
