package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"cbq/tasks"
)

// evidenceJournal is the file, among a job's saved evidence, that has its events.
const evidenceJournal = "journal.json"

func (a *app) jobCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "job ID",
		Short: "Explain a job: its state, what to do about it, its evidence and its journal",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if err := a.connectExisting(ctx); err != nil {
				return err
			}
			job, err := a.client.Job(ctx, args[0])
			if err != nil {
				return err
			}
			journal, err := a.client.JobJournal(ctx, job.ID)
			if err != nil {
				return err
			}
			evidence, err := a.saveEvidence(ctx, job, journal)
			if err != nil {
				a.notef("warning: the evidence could not be saved: %v", err)
			}
			if a.json {
				return a.writeJSON(struct {
					tasks.Job
					EvidenceDir string        `json:"evidence_dir,omitempty"`
					Journal     []tasks.Event `json:"journal"`
				}{job, evidence, journal})
			}
			return a.printf("%s", describeJob(job, evidence, journal))
		},
	}
}

// saveEvidence copies a job's evidence out of the ledger into a folder that only the user can read.
func (a *app) saveEvidence(ctx context.Context, job tasks.Job, journal []tasks.Event) (string, error) {
	dir := a.evidenceDir(filepath.Base(job.ID))
	if err := os.RemoveAll(dir); err != nil || len(job.Evidence) == 0 {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	for _, file := range job.Evidence {
		var content bytes.Buffer
		if err := a.client.ReadFile(ctx, file, &content); err != nil {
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
	return dir, os.WriteFile(filepath.Join(dir, evidenceJournal), events, 0o600)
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
	line("", mustAct(job))
	line("Next", job.Next)
	line("Lane", job.Lane)
	line("Task", job.Action)
	line("Batch", job.Batch)
	line("Again of", job.AgainOf)
	line("Asked again", job.AskedAgain)
	line("Key", job.Key)
	line("Alias", job.Alias)
	line("Conversation", job.ConversationID)
	line("Prompt", excerpt(job.Prompt))
	for _, amendment := range job.Amendments {
		line("Amended from", excerpt(amendment.OldPrompt))
	}
	line("Sent as", excerpt(job.SentPrompt))
	for _, file := range job.Attachments {
		line("Attachment", fmt.Sprintf("%s (%d bytes)", file.Name, file.Size))
	}
	if job.NotBefore != nil {
		line("Not before", localTime(*job.NotBefore))
	}
	line("Answer", excerpt(job.Answer))
	line("Partial", excerpt(job.PartialAnswer))
	line("Proof", string(job.Proof))
	line("Asked for", job.ModelRequested)
	line("Selected", job.ModelSelected)
	line("Model", job.ModelObserved)
	if incident := job.Incident; incident != nil {
		line("Incident", incident.ID+" "+incident.State)
		if incident.Branch != nil {
			line("Branch", describeBranch(incident.Branch))
		}
	}
	for i, round := range job.Rounds {
		state := strings.TrimSpace(string(round.State) + " " + string(round.Code))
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
		for _, file := range append(job.Evidence, tasks.File{Name: evidenceJournal}) {
			line(label, filepath.Join(evidenceDir, file.Name))
			label = ""
		}
	}
	text.WriteString("\n")
	for _, event := range journal {
		fmt.Fprintf(&text, "%s  %s\n", localTime(event.Time), describeEvent(event))
	}
	return text.String()
}

// excerpt is the start of a text, on one line.
func excerpt(text string) string {
	const shown = 100
	start := []rune(strings.Join(strings.Fields(text[:min(len(text), 8*shown)]), " "))
	if len(start) <= shown && len(text) <= 8*shown {
		return string(start)
	}
	return fmt.Sprintf("%s… (%d bytes)", string(start[:min(len(start), shown)]), len(text))
}

// opening is the first so many characters of a text, on one line.
func opening(text string, shown int) string {
	start := []rune(strings.Join(strings.Fields(text[:min(len(text), 16*shown)]), " "))
	if len(start) <= shown {
		return string(start)
	}
	return string(start[:shown-1]) + "…"
}
