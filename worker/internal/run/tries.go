package run

import (
	"fmt"
	"time"

	"cbq/internal/ledger"
)

// Tries paces the runs of a job that is not getting anywhere.
type Tries struct {
	Unsent  int // how many rounds in a row were withdrawn unsent
	Watch   Watch
	loads   Backoff
	subject string // the job, and the state of it, to which they apply
}

// Watch is what the runs that follow one round's answer hand on to each other.
type Watch struct {
	Round    string
	Progress [3]int // the most that the stream, the record and the page have shown
	MovedAt  time.Time
	LoadedAt time.Time
	LoadGap  time.Duration // until the next fresh load
}

// Turn starts afresh unless the job, and a person's verdict on it, are as they were.
func (t *Tries) Turn(job *ledger.Record) {
	if subject := fmt.Sprint(job.ID, job.Stage(), job.Repair, job.Limit.Count, job.Attempt.UserConfirmed, len(job.Attempt.Waived), job.Attempt.Candidate); subject != t.subject {
		*t = Tries{subject: subject}
	}
}

// Backoff spaces out attempts that cost the app a page load.
type Backoff struct {
	next time.Time
	gap  time.Duration
}

// Due reports whether an attempt may be made now, and if so counts it.
func (b *Backoff) Due() bool {
	if time.Now().Before(b.next) {
		return false
	}
	b.gap = min(max(2*b.gap, time.Second), 5*time.Minute)
	b.next = time.Now().Add(b.gap)
	return true
}

// Held reports whether the run is a second look at a job that is already held.
func (r *Run) Held() bool { return r.Job.Status.Holds() }

// Patience is how long to wait for something that an earlier run has not already waited for.
func (r *Run) Patience(limit time.Duration) time.Duration {
	if r.Held() {
		return 0
	}
	return limit
}

// MayLoad reports whether the run may cost the app another page load.
func (r *Run) MayLoad() bool {
	if !r.Held() || r.Brief || r.Job.Control {
		return true
	}
	r.MayLoadNow = r.MayLoadNow || r.Tries.loads.Due()
	return r.MayLoadNow
}
