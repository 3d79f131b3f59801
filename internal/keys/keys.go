// Package keys builds every Redis key and channel name that cbq uses outside asynq.
//
// All share one hash tag, so that a script may touch any of them on a Cluster. Text that a user chose
// is only ever a hash field or the last part of a name.
package keys

const prefix = "{cbq}:"

// Keys of which there is one.
const (
	Meta            = prefix + "meta"             // hash: format, id
	Sequence        = prefix + "sequence"         // counter: the order of jobs
	Jobs            = prefix + "jobs"             // sorted set: job ids by sequence
	JobKeys         = prefix + "job-keys"         // hash: idempotency key -> its first job
	Journal         = prefix + "journal"          // stream: every event
	Lanes           = prefix + "lanes"            // set: lane names
	Conversations   = prefix + "conversations"    // sorted set: conversation keys by sequence
	Aliases         = prefix + "aliases"          // hash: alias -> conversation key
	ConversationIDs = prefix + "conversation-ids" // hash: the app's id -> conversation key
	Batches         = prefix + "batches"          // set: batch names
	Claims          = prefix + "claims"           // hash: job id -> its open round in a chat that has no id yet
	LostSends       = prefix + "lost-sends"       // hash: a job's id, or its request's hash -> a send that only a browser remembered
	Absent          = prefix + "absent"           // never exists: commands are tried on it
	Barrier         = prefix + "barrier"          // string: written to give WAIT something to wait for
	LeaseTokens     = prefix + "lease-tokens"     // counter: the latest fencing token
)

// Keys about what has been forgotten or pruned.
const (
	Removed     = prefix + "removed"      // hash: the app's id of a conversation -> marks of its forgotten turns
	Erasures    = prefix + "erasures"     // stream: what transcript folders must delete
	JournalCopy = prefix + "journal-copy" // stream: the journal while it is rewritten
)

// Step marks a ledger step as taken, for as long as it could be replayed.
func Step(id string) string { return prefix + "step:" + id }

// Call is a hash, by the digest of an agent's call that could still be retried: key, job.
func Call(digest string) string { return prefix + "call:" + digest }

// Job is a hash: rev, seq, doc, prompt, answer.
func Job(id string) string { return prefix + "job:" + id }

// JobJournal is a list of one job's events.
func JobJournal(id string) string { return prefix + "job-journal:" + id }

// Conversation is a hash: rev, doc.
func Conversation(key string) string { return prefix + "conversation:" + key }

// ConversationJobs is a sorted set of a conversation's unfinished jobs.
func ConversationJobs(key string) string { return prefix + "conversation-jobs:" + key }

// Transcript is a list of a conversation's turns.
func Transcript(key string) string { return prefix + "transcript:" + key }

// Lane is a hash: rev, doc.
func Lane(lane string) string { return prefix + "lane:" + lane }

// LaneOrder was, in format 1, a sorted set of a lane's unfinished jobs.
func LaneOrder(lane string) string { return prefix + "lane-order:" + lane }

// LaneControl is a sorted set of a lane's unfinished control jobs.
func LaneControl(lane string) string { return prefix + "lane-control:" + lane }

// LaneOpen is a sorted set of a lane's jobs that have an unsettled round.
func LaneOpen(lane string) string { return prefix + "lane-open:" + lane }

// LaneUncertain is a sorted set of a lane's jobs whose round is uncertain.
func LaneUncertain(lane string) string { return prefix + "lane-uncertain:" + lane }

// LaneStatus is a sorted set of a lane's jobs with one status.
func LaneStatus(lane, status string) string { return prefix + "lane-status:" + status + ":" + lane }

// LaneTally is a hash of a lane's counters and histograms.
func LaneTally(lane string) string { return prefix + "lane-tally:" + lane }

// Failures is a sorted set of the jobs that have, or were skipped with, one code that needs a person.
func Failures(code string) string { return prefix + "failures:" + code }

// LaneChanged is the channel that hears of every step on a lane: the job's id if it only took a round further, or else "".
func LaneChanged(lane string) string { return prefix + "changed:" + lane }

// Live is the channel that carries a job's answer while it is written.
func Live(id string) string { return prefix + "live:" + id }

// Blob is a hash of numbered chunks.
func Blob(sha256 string) string { return prefix + "blob:" + sha256 }

// BlobOwners is a set of the jobs that need a blob.
func BlobOwners(sha256 string) string { return prefix + "blob-owners:" + sha256 }

// LaneLease is held by the worker that serves a lane.
func LaneLease(lane string) string { return prefix + "lease:lane:" + lane }

// Presence is the channel to which a holder of leases stays subscribed while it lives.
func Presence(holder string) string { return prefix + "presence:" + holder }

// BrowserLease is the lane lease again, on the browser's own id.
func BrowserLease(browser string) string { return prefix + "lease:browser:" + browser }

// BootstrapLease is held from a new chat's first step until its id is attested.
func BootstrapLease(browser string) string { return prefix + "lease:bootstrap:" + browser }

// ConversationLease is held, across lanes, for the length of a round.
func ConversationLease(id string) string { return prefix + "lease:conversation:" + id }

// Receiver is a string: how far a receiver of notices has been told.
func Receiver(id string) string { return prefix + "receiver:" + id }

// ReceiverLease is held by the worker that delivers to a receiver.
func ReceiverLease(id string) string { return prefix + "lease:receiver:" + id }

// LaneReady is a sorted set of a lane's unfinished jobs that are due and not set aside.
func LaneReady(lane string) string { return prefix + "lane-ready:" + lane }

// LaneUrgent is a sorted set of a lane's unfinished recoveries that go ahead of its other jobs.
func LaneUrgent(lane string) string { return prefix + "lane-urgent:" + lane }

// LaneDelayed is a sorted set of a lane's jobs that are not due yet, by the millisecond in which they will be.
func LaneDelayed(lane string) string { return prefix + "lane-delayed:" + lane }

// LaneSends is a list of the microseconds at which a lane has sent, newest first.
func LaneSends(lane string) string { return prefix + "lane-sends:" + lane }

// Batch is a hash: rev, doc, and when a row last changed.
func Batch(name string) string { return prefix + "batch:" + name }

// BatchStatus is a sorted set of the jobs of a batch's present rows that have one status.
func BatchStatus(name, status string) string { return prefix + "batch-status:" + status + ":" + name }

// BatchRows is a hash: a row's key -> its job, its id and its input. It keeps rows that have left the file.
func BatchRows(name string) string { return prefix + "batch-rows:" + name }

// BatchOrder is a sorted set of a batch's row keys, in the order of its input.
func BatchOrder(name string) string { return prefix + "batch-order:" + name }

// Incident is a hash: job -> the job that works on it, and each stage that has run -> its job. A branch has one too.
func Incident(id string) string { return prefix + "incident:" + id }

// IncidentLease is held by the worker that takes an incident through a stage.
func IncidentLease(id string) string { return prefix + "lease:incident:" + id }
