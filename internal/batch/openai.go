package batch

import (
	"cmp"
	"fmt"

	"cbq/enqueue"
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
	body := chatCompletion(job)
	if request, _ := parseObject(r.Input); endpointOf(request) == responsesEndpoint { // a row of another kind has none
		body = response(job)
	}
	body["id"], body["model"] = job.ID, cmp.Or(job.ModelObserved, job.ModelSelected, "unknown")
	out.Response = object{"status_code": 200, "request_id": job.ID, "body": body}
	return out
}

func chatCompletion(job tasks.Job) object {
	message := object{"role": "assistant", "content": job.Answer, "refusal": nil}
	return object{
		"object": "chat.completion", "created": job.FinishedAt.Unix(),
		"choices": []object{{"index": 0, "message": message, "finish_reason": "stop", "logprobs": nil}},
	}
}

// response has every field that the API's schema requires. What the page does not tell is null.
func response(job tasks.Job) object {
	content := []object{{"type": "output_text", "text": job.Answer, "annotations": []any{}, "logprobs": []any{}}}
	return object{
		"object": "response", "created_at": job.FinishedAt.Unix(), "status": "completed",
		"output": []object{{"id": "msg_" + job.ID, "type": "message", "role": "assistant", "status": "completed", "content": content}},
		"error":  nil, "incomplete_details": nil, "instructions": nil, "metadata": object{}, "temperature": nil, "top_p": nil,
		"access_programs": nil, "parallel_tool_calls": false, "tool_choice": "auto", "tools": []any{},
	}
}
