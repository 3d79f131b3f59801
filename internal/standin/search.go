package standin

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// servePages pages through the conversations that hold the query, if there is one, the most recently used first.
func (a *App) servePages(size int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query, rows := strings.ToLower(r.FormValue("query")), []object{}
		a.mu.Lock()
		for _, c := range slices.Backward(a.listed()) {
			if snippet, messageID, found := c.find(query); found {
				row := c.link()
				row["snippet"], row["messageId"] = snippet, messageID
				rows = append(rows, row)
			}
		}
		a.mu.Unlock()
		cursor, _ := strconv.Atoi(r.FormValue("cursor")) // no cursor means the start
		rows = rows[min(max(cursor, 0), len(rows)):]
		writeJSON(w, http.StatusOK, object{"items": rows[:min(size, len(rows))], "more": len(rows) > size})
	}
}

// find looks for a lower-case query, and returns the start of the first line that has it.
func (c *chat) find(query string) (snippet, messageID string, found bool) {
	for _, e := range c.turns {
		answer, _ := e.answer()
		for line := range strings.SplitSeq(e.Prompt+"\n"+answer, "\n") {
			if strings.Contains(strings.ToLower(line), query) {
				return line[:runeStart(line, 120)], e.ID, true
			}
		}
	}
	return "", "", strings.Contains(strings.ToLower(c.title), query)
}
