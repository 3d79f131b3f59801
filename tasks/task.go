// Package tasks is cbq's vocabulary: the kinds of task, their payload and queues, the states of jobs
// and rounds with the moves between them, and the codes that explain a hold or a failure.
package tasks

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

// Kind says what a job does.
type Kind string

// The kinds of job.
const (
	KindPrompt   Kind = "prompt"   // sends a prompt and collects its answer
	KindRecovery Kind = "recovery" // inspects or repairs a round or a conversation
	KindSync     Kind = "sync"     // reads a conversation into its transcript
	KindPage     Kind = "page"     // works one control of the page
)

// TaskType is the asynq task type that delivers jobs of this kind.
func (k Kind) TaskType() string { return "cbq:" + string(k) }

// Payload is all that an asynq task holds. The ledger has the rest.
type Payload struct {
	JobID string `json:"job_id"`
}

// ParsePayload reads the payload of an asynq task.
func ParsePayload(data []byte) (Payload, error) {
	var p Payload
	if err := json.Unmarshal(data, &p); err != nil {
		return p, fmt.Errorf("task payload: %w", err)
	}
	if p.JobID == "" {
		return p, errors.New("task payload: no job_id")
	}
	return p, nil
}

// DefaultLane is the lane of a job that names none.
const DefaultLane = "default"

// Queue names the asynq queue that holds a lane's jobs.
func Queue(lane string) string { return lane }

// ControlQueue names the asynq queue of tasks that go ahead of a lane's jobs.
func ControlQueue(lane string) string { return lane + ":control" }

var laneName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// CheckLane refuses a name that could not serve as a queue name, a Redis key and a metric label.
func CheckLane(lane string) error {
	if !laneName.MatchString(lane) {
		return fmt.Errorf("lane %q: use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit", lane)
	}
	return nil
}
