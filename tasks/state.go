package tasks

import "slices"

// Status is where a job stands.
type Status string

// The statuses of a job.
const (
	StatusPending          Status = "pending"           // in the queue
	StatusRunning          Status = "running"           // a worker has begun a round; after a crash its successor settles it
	StatusWaiting          Status = "waiting"           // held by something that time cures; resumes unaided
	StatusNeedsRecovery    Status = "needs_recovery"    // held, perhaps for a person; resumes once the cause clears or proof appears
	StatusFailed           Status = "failed"            // proved not to succeed; holds the lane until retried or skipped
	StatusParked           Status = "parked"            // set aside until unparked
	StatusAwaitingApproval Status = "awaiting_approval" // set aside until approved
	StatusDone             Status = "done"              // the whole answer is stored
	StatusSkipped          Status = "skipped"           // passed over; retry brings it back
	StatusCancelled        Status = "cancelled"         // withdrawn; retry brings it back
)

// Statuses lists every status.
func Statuses() []Status {
	return []Status{
		StatusPending, StatusRunning, StatusWaiting, StatusNeedsRecovery, StatusFailed,
		StatusParked, StatusAwaitingApproval, StatusDone, StatusSkipped, StatusCancelled,
	}
}

// Ended reports whether a job with this status has left its lane.
func (s Status) Ended() bool {
	return s == StatusDone || s == StatusSkipped || s == StatusCancelled
}

// Holds reports whether a job with this status keeps later jobs of its lane from starting.
func (s Status) Holds() bool { return s == StatusWaiting || s.NeedsPerson() }

// NeedsPerson reports whether a job with this status may stay as it is until somebody acts.
func (s Status) NeedsPerson() bool { return s == StatusNeedsRecovery || s == StatusFailed }

// SetAside reports whether a job with this status lets other conversations go past it.
func (s Status) SetAside() bool { return s == StatusParked || s == StatusAwaitingApproval }

var statusMoves = map[Status][]Status{
	StatusPending:          {StatusRunning, StatusWaiting, StatusNeedsRecovery, StatusFailed, StatusParked, StatusSkipped, StatusCancelled},
	StatusRunning:          {StatusPending, StatusWaiting, StatusNeedsRecovery, StatusFailed, StatusDone, StatusCancelled},
	StatusWaiting:          {StatusPending, StatusRunning, StatusNeedsRecovery, StatusFailed, StatusParked, StatusDone, StatusSkipped, StatusCancelled},
	StatusNeedsRecovery:    {StatusPending, StatusRunning, StatusWaiting, StatusFailed, StatusParked, StatusDone, StatusSkipped, StatusCancelled},
	StatusFailed:           {StatusPending, StatusParked, StatusSkipped, StatusCancelled},
	StatusParked:           {StatusPending, StatusSkipped, StatusCancelled},
	StatusAwaitingApproval: {StatusPending, StatusSkipped, StatusCancelled},
	StatusSkipped:          {StatusPending, StatusAwaitingApproval},
	StatusCancelled:        {StatusPending, StatusAwaitingApproval},
}

// CanBecome reports whether the move from s to next is legal.
func (s Status) CanBecome(next Status) bool { return slices.Contains(statusMoves[s], next) }

// RoundState is how far a round has come.
type RoundState string

// The states of a round.
const (
	RoundPrepared    RoundState = "prepared"          // the draft may be in the composer; cbq has not clicked
	RoundDispatching RoundState = "dispatching"       // written before the click, so cbq may have clicked
	RoundAccepted    RoundState = "accepted"          // the page showed the prompt as a turn
	RoundAborted     RoundState = "aborted_precommit" // proved unsent
	RoundRejected    RoundState = "rejected"          // the app kept no turn
	RoundUncertain   RoundState = "uncertain"         // only evidence or a person's verdict ends it
)

// RoundStates lists every state of a round.
func RoundStates() []RoundState {
	return []RoundState{RoundPrepared, RoundDispatching, RoundAccepted, RoundAborted, RoundRejected, RoundUncertain}
}

var roundMoves = map[RoundState][]RoundState{
	// A person may press Enter on the draft, so prepared can go straight to accepted.
	RoundPrepared:    {RoundDispatching, RoundAccepted, RoundAborted, RoundUncertain},
	RoundDispatching: {RoundAccepted, RoundAborted, RoundRejected, RoundUncertain},
	// A page draws a turn before its server has it, and a new chat may never get an id.
	RoundAccepted:  {RoundRejected, RoundUncertain},
	RoundUncertain: {RoundAccepted, RoundAborted, RoundRejected},
}

// CanBecome reports whether the move from s to next is legal.
func (s RoundState) CanBecome(next RoundState) bool { return slices.Contains(roundMoves[s], next) }

// Verb is something that a person does to a job.
type Verb string

// The verbs.
const (
	VerbSkip    Verb = "skip"
	VerbRetry   Verb = "retry"
	VerbCancel  Verb = "cancel"
	VerbResolve Verb = "resolve"
	VerbPark    Verb = "park"
	VerbUnpark  Verb = "unpark"
	VerbApprove Verb = "approve"
	VerbAmend   Verb = "amend"
)

var verbStatuses = map[Verb][]Status{
	VerbSkip:    {StatusPending, StatusWaiting, StatusNeedsRecovery, StatusFailed, StatusParked, StatusAwaitingApproval},
	VerbRetry:   {StatusWaiting, StatusNeedsRecovery, StatusFailed, StatusSkipped, StatusCancelled},
	VerbCancel:  {StatusPending, StatusRunning, StatusWaiting, StatusNeedsRecovery, StatusFailed, StatusParked, StatusAwaitingApproval},
	VerbResolve: {StatusWaiting, StatusNeedsRecovery},
	VerbPark:    {StatusPending, StatusWaiting, StatusNeedsRecovery, StatusFailed},
	VerbUnpark:  {StatusParked},
	VerbApprove: {StatusAwaitingApproval},
	VerbAmend:   {StatusPending, StatusWaiting, StatusNeedsRecovery, StatusFailed, StatusParked, StatusAwaitingApproval},
}

// Allows reports whether the verb may act on a job with this status. The state of an open round can
// still forbid it: only resolve acts on an uncertain one.
func (v Verb) Allows(s Status) bool { return slices.Contains(verbStatuses[v], s) }
