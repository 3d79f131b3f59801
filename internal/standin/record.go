package standin

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// opaqueRecord takes the place of /backend-api for loading a conversation while the record is hidden. Its replies are base64.
const opaqueRecord = opaqueRoute + "/past"

const rootNode = "client-created-root"

// Read is one request for a conversation's record, or for older turns of it.
type Read struct {
	ConversationID string
	Status         int
	At             time.Time
}

// Reads returns every request for a record, in order of arrival.
func (a *App) Reads() []Read { return listOf(a, &a.reads) }

func (a *App) handleRecords(prefix string) {
	a.mux.Handle("GET "+prefix+"/conversation/{id}", a.serveRecord((*chat).tree))
	a.mux.Handle("GET "+prefix+"/conversations/{id}", a.serveRecord((*chat).list))
	a.mux.Handle("GET "+prefix+"/conversations/{id}/messages", a.serveRecord((*chat).list))
	a.mux.HandleFunc("GET "+prefix+"/conversation/{id}/stream_status", a.serveStreamStatus)
}

// serveRecord serves a conversation in one of its shapes. The shape is made under the lock.
func (a *App) serveRecord(shape func(*chat, *http.Request) object) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		options := a.currentOptions()
		if !authorised(w, r) || r.FormValue("before") != "" && !options.OlderGate.pass(r.Context()) {
			return
		}
		read := Read{ConversationID: r.PathValue("id"), Status: http.StatusOK, At: time.Now()}
		var body object
		a.update(func() {
			switch c := a.chat(read.ConversationID); {
			case options.ReadLimit > 0 && a.readsSince(read.At.Add(-options.ReadWindow)) >= options.ReadLimit:
				read.Status, body = http.StatusTooManyRequests, object{"detail": "Too many requests"}
			case c == nil || c.temporary && (!options.TemporaryRecord || r.Header.Get("X-Standin-Open") == "") || read.At.Before(c.started.Add(options.RecordLag)):
				read.Status, body = http.StatusNotFound, object{"detail": "Conversation not found"}
			default:
				body = shape(c, r)
				body["is_temporary_chat"], body["is_archived"] = c.temporary, c.archived
			}
			a.reads = append(a.reads, read)
		})
		writeRecord(w, r, read.Status, body)
	}
}

// readsSince counts refused reads too, so that a reader who does not back off stays refused. It needs the lock held.
func (a *App) readsSince(t time.Time) (n int) {
	for _, read := range a.reads {
		if read.At.After(t) {
			n++
		}
	}
	return n
}

func (a *App) serveStreamStatus(w http.ResponseWriter, r *http.Request) {
	if !authorised(w, r) {
		return
	}
	status := "COMPLETE"
	a.mu.Lock()
	if c := a.chat(r.PathValue("id")); c != nil && len(c.turns) > 0 {
		if last := c.turns[len(c.turns)-1]; last.Ending == Running && !last.background {
			status = "IS_STREAMING"
		} else if last.Ending == Errored {
			status = "FAILURE"
		}
	}
	a.mu.Unlock()
	writeRecord(w, r, http.StatusOK, object{"status": status})
}

// authorised reports whether a request has the bearer token. If not, it has answered.
func authorised(w http.ResponseWriter, r *http.Request) bool {
	ok := r.Header.Get("Authorization") == "Bearer "+AccessToken
	if !ok {
		writeJSON(w, http.StatusUnauthorized, object{"detail": "Unauthorized"})
	}
	return ok
}

func writeRecord(w http.ResponseWriter, r *http.Request, status int, body object) {
	if !isOpaque(r) {
		writeJSON(w, status, body)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, veil(encode(body))) // fails only when the page has gone
}

// heading is what both shapes say of the conversation.
func (c *chat) heading() object {
	current := rootNode
	if len(c.turns) > 0 {
		messages := c.turns[len(c.turns)-1].record()
		current = textAt(messages[len(messages)-1], "id")
	}
	return object{
		"conversation_id": c.id, "title": c.title, "gizmo_id": c.project, "current_node": current,
		"default_model_slug": "auto", "is_temporary_chat": false,
	}
}

// list is the flat shape: the num_turns turns before a cursor, which is a prompt's id, or before the end.
func (c *chat) list(r *http.Request) object {
	body, turns := c.heading(), c.turns
	if before := r.FormValue("before"); before != "" {
		body, turns = object{}, turns[:max(0, slices.IndexFunc(turns, func(e *exchange) bool { return e.ID == before }))]
	}
	count, _ := strconv.Atoi(r.FormValue("num_turns")) // no number means all
	from := max(0, len(turns)-cmp.Or(max(count, 0), len(turns)))
	messages, info := []Message{}, object{"has_previous_page": from > 0, "start_cursor": nil}
	for _, e := range turns[from:] {
		messages = append(messages, e.record()...)
	}
	if len(messages) > 0 {
		info["start_cursor"] = messages[0]["id"]
	}
	body["messages"], body["page_info"] = messages, info
	return body
}

// tree is the shape with a node for each message, superseded ones too.
func (c *chat) tree(*http.Request) object {
	type node struct {
		ID       string   `json:"id"`
		Message  Message  `json:"message"`
		Parent   *string  `json:"parent"`
		Children []string `json:"children"`
	}
	tip := &node{ID: rootNode, Children: []string{}}
	mapping := map[string]*node{rootNode: tip}
	var status any
	for _, e := range c.turns {
		fork := tip
		for _, version := range append(slices.Clone(e.Versions), *e) {
			tip = fork
			for _, m := range version.record() {
				id := textAt(m, "id")
				if mapping[id] == nil { // a regenerated answer hangs from the same prompt
					mapping[id] = &node{ID: id, Parent: &tip.ID, Children: []string{}}
					tip.Children = append(tip.Children, id)
				}
				tip = mapping[id]
				tip.Message = m
			}
		}
		if e.Ending == Running {
			status = 3
		} else if e.run != nil {
			status = 4
		}
	}
	body := c.heading()
	body["mapping"], body["async_status"] = mapping, status
	return body
}

// record lists a turn's messages, the prompt first. What only this app's page needs is under the key "standin".
func (e *exchange) record() []Message {
	files, versions := []object{}, [][]Message{}
	for _, name := range e.Files {
		files = append(files, object{"name": name})
	}
	for _, version := range e.Versions {
		versions = append(versions, version.record())
	}
	metadata := object{"attachments": files, "system_hints": append([]Tool{}, e.hints...)}
	if len(versions) > 0 || e.BranchedFrom != nil {
		metadata["standin"] = object{"versions": versions, "branchedFrom": e.BranchedFrom}
	}
	prompt := wireMessage(e.ID, "user", textContent(e.Prompt), metadata)
	prompt["create_time"] = seconds(e.created)
	return append([]Message{prompt}, e.saved...)
}

// save puts a message in the record, in place of one with its id. A saved message is never changed.
func (w *writer) save(m Message) {
	w.saved = slices.Clone(w.saved)
	if at := slices.IndexFunc(w.saved, func(old Message) bool { return old["id"] == m["id"] }); at >= 0 {
		w.saved[at] = m
	} else {
		w.saved = append(w.saved, m)
	}
	if !w.closing {
		w.app.mu.Lock()
		defer w.app.mu.Unlock()
		w.turn.saved = w.saved
	}
}

// copyOf returns a deep copy of a message, in the types that encoding/json decodes to.
func copyOf(m Message) (c Message) {
	_ = json.Unmarshal([]byte(encode(m)), &c) // it was just encoded
	return c
}

// objectAt follows keys down a message, and gives nil if there is no such object.
func objectAt(m object, keys ...string) object {
	for _, key := range keys {
		m, _ = m[key].(object)
	}
	return m
}

func textAt(m object, key string) string {
	text, _ := m[key].(string)
	return text
}
