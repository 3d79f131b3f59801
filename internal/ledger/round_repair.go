package ledger

import (
	"fmt"

	"cbq/internal/ledger/schema"
	"cbq/tasks"
)

// judge holds the answer of a job's open round against its schema, and reports whether it fits. If not, the round
// has ended, and the job is queued for a repair or has failed. text is the schema's.
func (t *tx) judge(job *Record, text []byte, answer Answer) (fits bool, err error) {
	if text == nil {
		return true, nil
	}
	wanted, err := schema.Parse(text)
	if err != nil {
		return false, fmt.Errorf("read the schema of job %s: %w", job.ID, err)
	}
	data, misfits := wanted.Judge(answer.Text)
	if data != nil {
		t.textsOf(job.ID).Data = string(data)
		return true, nil
	}
	if job.Ladder != nil { // it has got the model to answer, which is all that it is for
		t.journalStage(job, "succeeded")
		job.Incident.State, job.Ladder = fmt.Sprint("completed_stage", job.Stage()), nil
	}
	message := fmt.Sprintf("The answer does not fit the schema: %s.", misfits)
	if job.Repair >= job.Repairs {
		job.Repair = 0 // a retry asks the question again
		t.textsOf(job.ID).Partial = answer.Text
		message += fmt.Sprintf(" Repairs tried: %d. Its text is kept as the partial answer.", job.Repairs)
		if err := t.clearFailures(job.Lane); err != nil { // the app has answered, so no number of these says that the lane is broken
			return false, err
		}
		return false, t.fail(job, Hold{Code: tasks.CodeAnswerInvalid, Message: message, AutoSkip: answer.AutoSkip})
	}
	round := job.OpenRound()
	round.EndedAt, round.Code = &t.now, tasks.CodeAnswerInvalid
	job.Repair, job.Attempt = job.Repair+1, Attempt{}
	long := t.textsOf(job.ID)
	long.Repair, long.Partial = wanted.Repair(job.Repair, misfits), ""
	return false, t.move(job, tasks.StatusPending, "", message, "repair_queued")
}
