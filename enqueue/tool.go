package enqueue

import (
	"slices"
	"strings"

	"cbq/tasks"
)

// tool returns the name of the request's tool, or "".
func (req Request) tool() (string, error) {
	tool := strings.ToLower(strings.TrimSpace(req.Tool))
	if tool != "" && !slices.Contains(tasks.Tools(), tool) {
		return "", refusef("the tool is %.40q; use one of %s", req.Tool, strings.Join(tasks.Tools(), ", "))
	}
	return tool, nil
}
