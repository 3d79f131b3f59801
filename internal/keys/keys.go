// Package keys builds every Redis key and channel name that cbq uses outside asynq.
//
// All share one hash tag, so that a script may touch any of them on a Cluster. Text that a user chose
// is only ever a hash field or the last part of a name.
package keys

const prefix = "{cbq}:"

// Keys of which there is one.
const (
	Meta            = prefix + "meta"             // hash: format, id
	Sequence        = prefix + "sequence"         // hash: last, the latest number in the order of jobs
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
	Untold          = prefix + "untold"           // sorted set: jobs that have ended, and whose waiters have not all been told yet
	Uploads         = prefix + "uploads"          // sorted set: the ids of what callers have left with a server, by microsecond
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

// family returns a function that builds the key for one name.
func family(start string) func(name string) string {
	return func(name string) string { return prefix + start + name }
}

// Keys of which each job, conversation, batch or other thing has its own.
var (
	Step             = family("step:")              // by its name and id: marks a ledger step as taken, for as long as it could be replayed
	Call             = family("call:")              // hash, by the digest of an agent's call that could still be retried: key, job
	Job              = family("job:")               // string: a job's sequence number and its record
	Prompt           = family("prompt:")            // string: a job's prompt
	JobTexts         = family("texts:")             // string: its answer and other long texts
	JobJournal       = family("job-journal:")       // list: its earlier events; the record has the latest
	Waiters          = family("waiters:")           // sorted set: the jobs that wait for it
	Conversation     = family("conversation:")      // string: its record
	Replaced         = family("replaced:")          // string: the entries that have left its transcript
	ConversationJobs = family("conversation-jobs:") // sorted set: a conversation's unfinished jobs
	Transcript       = family("transcript:")        // list: a conversation's turns
	Failures         = family("failures:")          // sorted set: the jobs that have, or were skipped with, one code that needs a person
	Live             = family("live:")              // channel that carries a job's answer while it is written
	Blob             = family("blob:")              // hash: numbered chunks
	BlobOwners       = family("blob-owners:")       // set: the jobs that need a blob
	Receiver         = family("receiver:")          // string: how far a receiver of notices has been told
	Batch            = family("batch:")             // string: its record
	BatchChanged     = family("batch-changed:")     // string: when a row last changed its status
	BatchRows        = family("batch-rows:")        // hash: a row's key -> its job, its id and its input. It keeps rows that have left the file
	BatchOrder       = family("batch-order:")       // sorted set: a batch's row keys, in the order of its input
	Upload           = family("upload:")            // hash: about, content, and a field for each job or batch that was made of it
	Memo             = family("memo:")              // sorted set, by microsecond: the keys or the jobs that a request's digest leads to
	Incident         = family("incident:")          // hash: job -> the job that works on it, and each stage that has run -> its job. A branch has one too
)

// Keys of which each lane has its own.
var (
	Lane          = family("lane:")           // string: its record
	LaneOrder     = family("lane-order:")     // was, in format 1, a sorted set of a lane's unfinished jobs
	LaneControl   = family("lane-control:")   // sorted set: a lane's unfinished control jobs
	LaneOpen      = family("lane-open:")      // sorted set: a lane's jobs that have an unsettled round
	LaneUncertain = family("lane-uncertain:") // sorted set: a lane's jobs whose round is uncertain
	LaneTally     = family("lane-tally:")     // string: a lane's counters and histograms
	LaneChanged   = family("changed:")        // channel that hears of every step on a lane: the job's id if it only took a round further, or else ""
	LaneReady     = family("lane-ready:")     // sorted set: a lane's unfinished jobs that are due and not set aside
	LaneUrgent    = family("lane-urgent:")    // sorted set: a lane's unfinished recoveries that go ahead of its other jobs
	LaneDelayed   = family("lane-delayed:")   // sorted set: a lane's jobs that are not due yet, by the millisecond in which they will be
	LaneSends     = family("lane-sends:")     // list: the microseconds at which a lane has sent, newest first
)

// Leases, by what is leased.
var (
	LaneLease         = family("lease:lane:")         // held by the worker that serves a lane
	Presence          = family("presence:")           // channel to which a holder of leases stays subscribed while it lives
	BrowserLease      = family("lease:browser:")      // lane lease again, on the browser's own id
	BootstrapLease    = family("lease:bootstrap:")    // held from a new chat's first step until its id is attested
	ConversationLease = family("lease:conversation:") // held, across lanes, for the length of a round
	ReceiverLease     = family("lease:receiver:")     // held by the worker that delivers to a receiver
	IncidentLease     = family("lease:incident:")     // held by the worker that takes an incident through a stage
)

// OfJob lists the keys that hold a job.
func OfJob(id string) []string { return []string{Job(id), Prompt(id), JobTexts(id), JobJournal(id)} }

// LaneStatus is a sorted set of a lane's jobs with one status.
func LaneStatus(lane, status string) string { return prefix + "lane-status:" + status + ":" + lane }

// BatchStatus is a sorted set of the jobs of a batch's present rows that have one status.
func BatchStatus(name, status string) string { return prefix + "batch-status:" + status + ":" + name }
