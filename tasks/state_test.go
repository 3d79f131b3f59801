package tasks

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestNoMoveLeadsBackToASend(t *testing.T) {
	for _, from := range RoundStates() {
		if from.CanBecome(RoundPrepared) || from.CanBecome(RoundDispatching) != (from == RoundPrepared) {
			t.Errorf("a round that is %s could be sent", from)
		}
	}
	if RoundAccepted.CanBecome(RoundAborted) {
		t.Error("an accepted round could pass for one that was never sent")
	}
	for _, to := range Statuses() {
		if StatusDone.CanBecome(to) {
			t.Errorf("a done job could become %s", to)
		}
	}
	for verb := range verbStatuses {
		if verb.Allows(StatusDone) {
			t.Errorf("%s acts on a done job", verb)
		}
	}
}

func TestEveryCodeHasAStatusAndANextCommand(t *testing.T) {
	for _, code := range Codes() {
		next := code.Next("j1", "l1")
		if !slices.Contains(Statuses(), code.Status()) || !strings.HasPrefix(next, "cbq ") || strings.Contains(next, "JOB") {
			t.Errorf("%s: status %q, next %q", code, code.Status(), next)
		}
	}
}

func TestArchitecturePageShowsTheseMoves(t *testing.T) {
	var rounds, jobs strings.Builder
	for _, from := range RoundStates() {
		for _, to := range roundMoves[from] {
			fmt.Fprintf(&rounds, "    %s --> %s\n", from, to)
		}
	}
	for _, from := range Statuses() {
		var to, verbs []string
		for _, status := range statusMoves[from] {
			to = append(to, string(status))
		}
		for verb := range verbStatuses {
			if verb.Allows(from) {
				verbs = append(verbs, string(verb))
			}
		}
		slices.Sort(verbs)
		fmt.Fprintf(&jobs, "| `%s` | %s | %s |\n", from, strings.Join(to, ", "), strings.Join(verbs, ", "))
	}
	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{rounds.String(), jobs.String()} {
		if !strings.Contains(string(page), want) {
			t.Errorf("docs/architecture.md should have:\n%s", want)
		}
	}
}

func FuzzParsePayload(f *testing.F) {
	f.Add([]byte(`{"job_id":"a"}`))
	f.Add([]byte(`{}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if payload, err := ParsePayload(data); err == nil && payload.JobID == "" {
			t.Fatal("a payload with no job was accepted")
		}
	})
}
