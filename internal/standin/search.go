package standin

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// serveSearch pages through the conversations that hold the query, the most recently used first.
func (a *App) serveSearch(w http.ResponseWriter, r *http.Request) {
	options := a.currentOptions()
	if cursor(r) > 0 && !options.SearchGate.pass(r.Context()) {
		return
	}
	a.servePage(w, r, cmp.Or(options.SearchPageSize, 10))
}

func (a *App) serveHistory(w http.ResponseWriter, r *http.Request) { a.servePage(w, r, sidebarRows) }

func cursor(r *http.Request) int {
	n, _ := strconv.Atoi(r.FormValue("cursor")) // no cursor means the start
	return max(n, 0)
}

func (a *App) servePage(w http.ResponseWriter, r *http.Request, size int) {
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
	rows = rows[min(cursor(r), len(rows)):]
	writeJSON(w, http.StatusOK, object{"items": rows[:min(size, len(rows))], "more": len(rows) > size})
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
