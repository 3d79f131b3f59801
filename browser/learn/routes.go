package learn

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"cbq/browser/internal/stream"
	"cbq/browser/site"
)

const uuidPattern = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	// piece matches each part of an address that could be an id.
	piece  = regexp.MustCompile(`[^/?&=#]+`)
	uuid   = regexp.MustCompile(uuidPattern)
	number = regexp.MustCompile(`^\d+$`)
)

// route is an address without its origin, as a profile's patterns see it.
func route(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	if u.Fragment != "" {
		return u.RequestURI() + "#" + u.EscapedFragment()
	}
	return u.RequestURI()
}

func looksLikeID(text string) bool {
	return len(text) >= 16 && strings.ContainsAny(text, "0123456789") && !strings.Contains(text, ".") || uuid.MatchString(text)
}

// general is a pattern for a text and all that differ from it only in their ids.
func general(text string) string {
	var pattern strings.Builder
	from := 0
	for _, span := range piece.FindAllStringIndex(text, -1) {
		part := text[span[0]:span[1]]
		if at := uuid.FindStringIndex(part); at != nil {
			pattern.WriteString(regexp.QuoteMeta(text[from:span[0]+at[0]]) + uuidPattern)
			from = span[0] + at[1]
		} else if looksLikeID(part) {
			pattern.WriteString(regexp.QuoteMeta(text[from:span[0]]) + `[^/?&#]+`)
			from = span[1]
		}
	}
	return pattern.String() + regexp.QuoteMeta(text[from:])
}

// routes is what two addresses, of a new chat and of the conversation that it became, say about an app's routes.
type routes struct{ start, fresh, id, open, conversation string }

func routesOf(start, end string) (r routes) {
	path, _, _ := strings.Cut(strings.SplitN(start, "#", 2)[0], "?")
	_, fragment, _ := strings.Cut(start, "#")
	r.start, r.fresh = start, "^"+general(path)+`(\?[^#]*)?(#/?)?$`
	if strings.Trim(fragment, "/") != "" {
		r.fresh = "^" + general(path) + `(\?[^#]*)?#` + general(fragment) + "$"
	}
	if slices.ContainsFunc(piece.FindAllString(start, -1), looksLikeID) { // the app gives an empty chat an address of its own
		r.start, r.fresh = "/", `^/(\?[^#]*)?$|`+r.fresh
	}

	var at []int
	for _, span := range piece.FindAllStringIndex(end, -1) {
		part, isKey := end[span[0]:span[1]], strings.HasPrefix(end[span[1]:], "=")
		isID := strings.ContainsAny(part, "0123456789") || len(part) >= 8 && part != strings.ToLower(part) || len(part) >= 16
		if isID && !isKey && !slices.Contains(piece.FindAllString(start, -1), part) && (at == nil || len(part) >= at[1]-at[0]) {
			at = span
		}
	}
	if at == nil {
		if !regexp.MustCompile(r.fresh).MatchString(end) { // every chat may move to one address
			r.fresh += "|^" + general(end) + "$"
		}
		return r
	}
	before, after := end[:at[0]], end[at[1]:]
	r.id = end[at[0]:at[1]]
	shape := `[\w.~-]+`
	if uuid.FindString(r.id) == r.id {
		shape = uuidPattern
	} else if number.MatchString(r.id) {
		shape = `\d+`
	}
	lead := "^" + general(before)
	if cut := strings.LastIndex(before, "#"); cut >= 0 {
		lead = general(before[cut:])
	} else if cut := strings.LastIndexAny(before, "?&"); cut >= 0 {
		lead = "[?&]" + general(before[cut+1:])
	} else {
		after, _, _ = strings.Cut(after, "?") // a conversation needs none of what the new chat was opened with
	}
	r.open, r.conversation = before+"{id}"+after, lead+"("+shape+`)(?:[/?&#]|$)`
	return r
}

func (s *study) learnRoutes() {
	start, end := s.rounds[0].sent.url, s.final.url
	r := routesOf(route(start), route(end))
	s.conversation = r.id
	if s.old == nil || s.old.Route(start).Place != site.NewChat {
		s.write("routes.start", r.start, "The address of a new chat.")
		s.write("routes.new", r.fresh, "The addresses that show one.")
	}
	switch {
	case s.old != nil && s.old.Route(end).Place == site.Conversation:
		s.conversation = s.old.Route(end).ID
		return
	case r.id == "" && s.old != nil && s.old.Routes.Open != "":
		s.write("routes.open", "", "Conversations have no address.")
		s.write("routes.conversation", "", "")
		fallthrough
	case r.id == "":
		s.miss("routes.conversation", "the address did not change, so a conversation lasts only as long as its tab")
		return
	}
	s.write("routes.open", r.open, "The address of a conversation.")
	s.write("routes.conversation", r.conversation, "The addresses that show one; it captures the id.")
	for _, address := range s.rounds[0].urls {
		if between := route(address); address != start && !strings.Contains(between, r.id) && !regexp.MustCompile(r.fresh).MatchString(between) {
			if regexp.MustCompile(r.conversation).MatchString(between) {
				s.miss("routes.provisional", "a new chat has an id for a moment that looks like its lasting one")
			} else {
				s.write("routes.provisional", "^"+general(between)+"$", "The address of a new chat that has no id yet.")
			}
			return
		}
	}
}

// learnChats finds the links to conversations, among which a job looks for a chat whose tab has gone.
func (s *study) learnChats() {
	links := filter(s.final.nodes, func(n *node) bool {
		return s.conversation != "" && n.is("a") && strings.Contains(n.Attrs["href"], s.conversation) && !s.list.holds(n) && !n.Hidden
	})
	if len(links) != 1 {
		return
	}
	lead, _, _ := strings.Cut(links[0].Attrs["href"], s.conversation)
	s.part("page.chats", "The links to conversations.", func(known *selector) bool { return known.has(links[0]) }, func() *selector {
		if strings.Trim(lead, "./") == "" {
			return nil
		}
		return &selector{css: "a[href^=" + quote(lead) + "]:not(main *)"}
	})
}

// learnStream finds the request that sent the prompts, if a decoder can read both it and its response.
func (s *study) learnStream(ctx context.Context) {
	var decoder, path string
	for name, format := range site.Decoders {
		for _, post := range s.heard.Posts() {
			send, ok := format.ParseSend(post.Body)
			i := slices.IndexFunc(s.rounds, func(r *round) bool { return letters(send.Text) == r.text })
			if !ok || i < 0 {
				continue
			}
			reply := format.NewReply(send)
			_, _ = reply.Body().Write(post.Response) // a reply's body never fails
			if state := reply.State(); state.Ending == stream.Finished || state.HandedOff && !state.Damaged {
				decoder, path, s.promptIDs[i], s.answerIDs[i] = name, post.Path, send.MessageID, state.AnswerID
			}
		}
	}
	s.streamed = decoder != ""
	same := s.old != nil && s.old.Stream.Decoder == decoder
	switch {
	case !s.streamed && s.old != nil && !same:
		s.write("stream.decoder", "", "The page's requests are no longer in a format that cbq reads.")
		fallthrough
	case !s.streamed:
		s.miss("stream", "the page's requests are in no format that cbq reads, so answers are read from the page")
		return
	case !same:
		s.write("stream.decoder", decoder, "The format of the page's own request, which cbq listens to.")
	}
	if !same || !s.old.Stream.Send.Matches(path) {
		s.write("stream.send", "^"+general(path)+"$", "That request's path.")
	}
	for _, got := range s.heard.Fetched(ctx, func(path string) bool { return s.conversation != "" && strings.Contains(path, s.conversation) }) {
		if _, s.recorded = site.Decoders[decoder].ParseRecord(got.Response); s.recorded {
			if before, after, _ := strings.Cut(got.Path, s.conversation); !same || !s.old.Stream.Record.Matches(got.Path) {
				s.write("stream.record", "^"+general(before)+"([^/]+)"+general(after)+"$", "The path from which the page loads a saved conversation.")
			}
			return
		}
	}
}
