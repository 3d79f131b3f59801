package batch

import (
	"cmp"
	"fmt"

	"cbq/enqueue"
	"cbq/internal/completion"
	"cbq/tasks"
)

// apiOutput is a line of the output of an OpenAI batch.
type apiOutput struct {
	ID       string `json:"id"`
	CustomID string `json:"custom_id"`
	Response any    `json:"response"`
	Error    any    `json:"error"`
}

type object = map[string]any

func asAPIOutput(r enqueue.Result) apiOutput {
	job := r.Job
	out := apiOutput{ID: "batch_req_" + job.ID, CustomID: cmp.Or(r.ID, job.ID)}
	if r.Pruned {
		job.Status = statusPruned
	}
	if job.Status != tasks.StatusDone {
		out.Error = object{"code": cmp.Or(string(job.Code), string(job.Status)), "message": cmp.Or(job.Message, fmt.Sprintf("The job is %s.", job.Status))}
		return out
	}
	body := completion.Chat(job)
	if request, _ := parseObject(r.Input); endpointOf(request) == responsesEndpoint { // a row of another kind has none
		body = completion.Response(job)
	}
	body["id"] = job.ID
	out.Response = object{"status_code": 200, "request_id": job.ID, "body": body}
	return out
}
