package queue

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/tasks"
)

// EvidenceJournal is the file, among a job's saved evidence, that has its events.
const EvidenceJournal = "journal.json"

func jobCommand(a *app.App) *cobra.Command {
	return app.Command("job ID", "Explain a job: its state, what to do about it, its evidence and its journal", cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if err := a.ConnectExisting(ctx); err != nil {
			return err
		}
		job, err := a.Client.Job(ctx, args[0])
		if err != nil {
			return err
		}
		journal, err := a.Client.JobJournal(ctx, job.ID)
		if err != nil {
			return err
		}
		evidence, err := saveEvidence(ctx, a, job, journal)
		if err != nil {
			a.Notef("warning: the evidence could not be saved: %v", err)
		}
		return a.Show(struct {
			tasks.Job
			EvidenceDir string        `json:"evidence_dir,omitempty"`
			Journal     []tasks.Event `json:"journal"`
		}{job, evidence, journal}, "%s", describeJob(job, evidence, journal))
	})
}

// saveEvidence copies a job's evidence out of the ledger into a folder that only the user can read.
func saveEvidence(ctx context.Context, a *app.App, job tasks.Job, journal []tasks.Event) (string, error) {
	dir := a.EvidenceDir(filepath.Base(job.ID))
	if err := os.RemoveAll(dir); err != nil || len(job.Evidence) == 0 {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	for _, file := range job.Evidence {
		var content bytes.Buffer
		if err := a.Client.ReadFile(ctx, file, &content); err != nil {
			return "", err
		}
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(file.Name)), content.Bytes(), 0o600); err != nil {
			return "", err
		}
	}
	events, err := json.MarshalIndent(journal, "", "  ")
	if err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, EvidenceJournal), events, 0o600)
}

func describeJob(job tasks.Job, evidenceDir string, journal []tasks.Event) string {
	var text strings.Builder
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-14s%s\n", label, value)
		}
	}
	line("Job", job.ID)
	line("Status", strings.TrimSpace(string(job.Status)+" "+string(job.Code)))
	line("Why", job.Message)
	line("", outcome.MustAct(job))
	line("Next", job.Next)
	line("Lane", job.Lane)
	line("Task", job.Action)
	line("Batch", job.Batch)
	line("Again of", job.AgainOf)
	line("Asked again", job.AskedAgain)
	line("Key", job.Key)
	line("Alias", job.Alias)
	line("Conversation", job.ConversationID)
	line("Prompt", app.Excerpt(job.Prompt))
	for _, amendment := range job.Amendments {
		line("Amended from", app.Excerpt(amendment.OldPrompt))
	}
	line("Schema", app.Excerpt(string(job.Schema)))
	line("Needs", app.Excerpt(strings.Join(job.Needs, " ")))
	line("Sent as", app.Excerpt(job.SentPrompt))
	for _, file := range job.Attachments {
		line("Attachment", fmt.Sprintf("%s (%d bytes)", file.Name, file.Size))
	}
	if job.NotBefore != nil {
		line("Not before", app.LocalTime(*job.NotBefore))
	}
	line("Answer", app.Excerpt(job.Answer))
	line("Data", app.Excerpt(string(job.Data)))
	line("Partial", app.Excerpt(job.PartialAnswer))
	line("Tool", job.Tool)
	for _, source := range job.Sources {
		line("Source", app.Excerpt(source.Title)+" "+source.URL)
	}
	line("Proof", string(job.Proof))
	line("Asked for", job.ModelRequested)
	line("Selected", job.ModelSelected)
	line("Model", job.ModelObserved)
	if incident := job.Incident; incident != nil {
		line("Incident", incident.ID+" "+incident.State)
		if incident.Branch != nil {
			line("Branch", outcome.DescribeBranch(incident.Branch))
		}
	}
	for i, round := range job.Rounds {
		state := strings.TrimSpace(string(round.State) + " " + string(round.Code))
		if round.Repair > 0 {
			state = fmt.Sprintf("repair %d, %s", round.Repair, state)
		}
		if round.Stage != 0 {
			state = fmt.Sprintf("stage %d, %s", round.Stage, state)
		}
		if round.AttestedBy != "" {
			state += ", attested by " + round.AttestedBy
		}
		line(fmt.Sprint("Round ", i+1), state)
	}
	if evidenceDir != "" {
		label := "Evidence"
		for _, file := range append(job.Evidence, tasks.File{Name: EvidenceJournal}) {
			line(label, filepath.Join(evidenceDir, file.Name))
			label = ""
		}
	}
	text.WriteString("\n")
	for _, event := range journal {
		fmt.Fprintf(&text, "%s  %s\n", app.LocalTime(event.Time), describeEvent(event))
	}
	return text.String()
}
