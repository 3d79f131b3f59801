package ledger

import (
	"slices"
	"strconv"
	"time"

	"cbq/tasks"
)

// Counter names something that the ledger counts for each lane. A count is written by the step that it
// counts, so it is exact whatever crashes.
type Counter string

// The counters, and what each is divided by.
const (
	CountRounds    Counter = "rounds"    // the state that a round came to
	CountHolds     Counter = "holds"     // the code
	CountAnswers   Counter = "answers"   // the proof
	CountStages    Counter = "stages"    // stage and outcome, as in "1_started"
	CountTakeovers Counter = "takeovers" // nothing
)

// Timer names a duration of which the ledger keeps a histogram for each lane.
type Timer string

// The timers.
const (
	TimeQueueWait Timer = "queue_wait" // from enqueue to the job's first round
	TimeOverhead  Timer = "overhead"   // from a round's start until its prompt is a turn
	TimeAnswer    Timer = "answer"     // from then until the answer is stored
)

// bounds are the upper ends of a timer's buckets, in seconds. They are stored, so they never change.
func (timer Timer) bounds() []float64 {
	switch timer {
	case TimeOverhead:
		return []float64{0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}
	case TimeAnswer:
		return []float64{1, 2.5, 5, 10, 20, 40, 60, 120, 300, 600, 1800, 3600}
	default:
		return []float64{0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600}
	}
}

// Tally is all that has been counted and timed on one lane.
type Tally map[string]int64

// Count reads one part of a counter.
func (t Tally) Count(counter Counter, part string) int64 { return t[string(counter)+":"+part] }

// Histogram reads a timer. Each bucket includes those below it, and the sum is in seconds.
func (t Tally) Histogram(timer Timer) (count uint64, sum float64, buckets map[float64]uint64) {
	buckets = map[float64]uint64{}
	for _, bound := range timer.bounds() {
		count += uint64(t.Count(Counter(timer), bucketName(bound)))
		buckets[bound] = count
	}
	count += uint64(t.Count(Counter(timer), "over"))
	return count, float64(t.Count(Counter(timer), "microseconds")) / 1e6, buckets
}

func bucketName(bound float64) string { return strconv.FormatFloat(bound, 'f', -1, 64) }

// Count adds to one part of a lane's counter.
func (t *Tx) Count(lane string, counter Counter, part string, by int64) {
	tally := t.Tallies.Edit(t, lane)
	if *tally == nil {
		*tally = Tally{}
	}
	(*tally)[string(counter)+":"+part] += by
}

func (t *Tx) timeSince(lane string, timer Timer, start time.Time) {
	took, bucket := max(t.Now.Sub(start), 0), "over" // another machine's clock may have given the start
	if i, _ := slices.BinarySearch(timer.bounds(), took.Seconds()); i < len(timer.bounds()) {
		bucket = bucketName(timer.bounds()[i])
	}
	t.Count(lane, Counter(timer), bucket, 1)
	t.Count(lane, Counter(timer), "microseconds", took.Microseconds())
}

// tallyRounds counts what this step has done to a job's rounds, by comparing them with the stored ones.
func (t *Tx) tallyRounds(job *loadedJob) {
	was := job.was
	if len(was.rounds) == 0 && len(job.Rounds) > 0 {
		t.timeSince(job.Lane, TimeQueueWait, job.CreatedAt)
	}
	for i, round := range job.Rounds {
		before := tasks.RoundPrepared
		if i < len(was.rounds) {
			before = was.rounds[i]
		}
		if round.State == before || round.State == tasks.RoundDispatching {
			continue
		}
		t.Count(job.Lane, CountRounds, string(round.State), 1)
		if round.State == tasks.RoundAccepted && before == tasks.RoundDispatching {
			t.timeSince(job.Lane, TimeOverhead, round.StartedAt)
		}
	}
	if job.Status == tasks.StatusDone && was.status != tasks.StatusDone && job.Proof != "" && len(job.Rounds) > 0 {
		t.Count(job.Lane, CountAnswers, string(job.Proof), 1)
		if accepted := job.Rounds[len(job.Rounds)-1].AcceptedAt; accepted != nil {
			t.timeSince(job.Lane, TimeAnswer, *accepted)
		}
	}
}
