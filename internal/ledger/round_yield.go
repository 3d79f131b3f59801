package ledger

import (
	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
)

// keepYield stores an answer's sources and artifacts. A repair restates an answer, so where it has none, those of the
// answer that it repairs stay.
func (t *tx) keepYield(job *Record, answer Answer) {
	if len(answer.Artifacts) > 0 || !job.Repairing() {
		job.Artifacts = answer.Artifacts
	}
	if len(answer.Sources) > 0 {
		t.Write("HSET", keys.Job(job.ID), "sources", packed.JSON(answer.Sources))
	} else if len(job.Rounds) > 1 && !job.Repairing() {
		t.Write("HDEL", keys.Job(job.ID), "sources")
	}
}
