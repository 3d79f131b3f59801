package rounds

import (
	"fmt"

	"cbq/internal/ledger"
	"cbq/internal/ledger/recovery"
	"cbq/internal/ledger/schema"
	"cbq/tasks"
)

// judge holds the answer of a job's open round against its schema, and reports whether it fits. If not, the round
// has ended, and the job is queued for a repair or has failed. text is the schema's.
func judge(t *ledger.Tx, job *ledger.Record, text []byte, answer Answer) (fits bool, err error) {
	if text == nil {
		return true, nil
	}
	wanted, err := schema.Parse(text)
	if err != nil {
		return false, fmt.Errorf("read the schema of job %s: %w", job.ID, err)
	}
	data, misfits := wanted.Judge(answer.Text)
	if data != nil {
		t.TextsOf(job.ID).Data = string(data)
		return true, nil
	}
	if job.Ladder != nil { // it has got the model to answer, which is all that it is for
		recovery.JournalStage(t, job, "succeeded")
		job.Incident.State, job.Ladder = fmt.Sprint("completed_stage", job.Stage()), nil
	}
	message := fmt.Sprintf("The answer does not fit the schema: %s.", misfits)
	if job.Repair >= job.Repairs {
		job.Repair = 0 // a retry asks the question again
		t.TextsOf(job.ID).Partial = answer.Text
		message += fmt.Sprintf(" Repairs tried: %d. Its text is kept as the partial answer.", job.Repairs)
		if err := t.ClearFailures(job.Lane); err != nil { // the app has answered, so no number of these says that the lane is broken
			return false, err
		}
		return false, fail(t, job, ledger.Hold{Code: tasks.CodeAnswerInvalid, Message: message, AutoSkip: answer.AutoSkip})
	}
	round := job.OpenRound()
	round.EndedAt, round.Code = &t.Now, tasks.CodeAnswerInvalid
	job.Repair, job.Attempt = job.Repair+1, ledger.Attempt{}
	long := t.TextsOf(job.ID)
	long.Repair, long.Partial = wanted.Repair(job.Repair, misfits), ""
	return false, t.Move(job, tasks.StatusPending, "", message, "repair_queued")
}
