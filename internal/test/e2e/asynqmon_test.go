package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/hibiken/asynq"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func (w *webTour) inspector() *asynq.Inspector {
	return asynq.NewInspectorFromRedisClient(w.r.Redis.Client())
}

// pressOnQueue presses a button that shows while the pointer is on the default queue's row.
func (w *webTour) pressOnQueue(button string) {
	w.open(w.worker.url + "/asynqmon/")
	w.point("tbody tr:has(a[href$='/default']) td:last-child", "")
	w.click("button[title="+button+"]", "")
	testkit.Eventually(w.t, "the lane to follow "+button, func() bool {
		lane, err := w.r.Client.Lane(w.r.Ctx, tasks.DefaultLane)
		return err == nil && lane.Paused == (button == "Pause")
	})
}

// pressOnTask presses a button in the row of a job's task.
func (w *webTour) pressOnTask(state, id, button string) {
	// The worker may replace a deleted task before the test sees it gone.
	rdb := w.r.Redis.Client()
	issued := func() string { return rdb.HGet(w.r.Ctx, "asynq:{default}:t:"+id, "pending_since").Val() }
	before := issued()
	w.open(w.worker.url + "/asynqmon/queues/default?status=" + state)
	w.point("tbody tr", id)
	w.point("tbody tr:hover td:last-child", "")
	// A button loses its title while its tooltip shows, and the pointer is on the only one of an active task.
	w.click("tbody tr:hover td:last-child button:is([title="+button+"], :only-of-type:hover)", "")
	testkit.Eventually(w.t, "the task to leave "+state, func() bool {
		task, err := w.inspector().GetTaskInfo(tasks.DefaultLane, id)
		return errors.Is(err, asynq.ErrTaskNotFound) || err == nil && (task.State.String() != state || issued() != before)
	})
}

func (w *webTour) asynqmonTasks() {
	r := w.r
	w.pressOnQueue("Pause")
	keyed := enqueue.Request{Prompt: "archived", Key: "once"}
	archived, deleted, last := put(r, keyed), start(r, "c", "deleted"), follow(r, "c", "untouched")
	w.pressOnTask("pending", archived, "Archive")
	w.pressOnTask("pending", deleted, "Delete")
	wantEqual(w.t, "the job of a key whose task is archived", put(r, keyed), archived)
	w.sent()
	w.pressOnQueue("Resume")
	r.Done(last)
	w.sent("archived", "deleted", "untouched")

	// C31: the job is done, its key comes again, and its old task is run.
	again, err := r.Client.Enqueue(r.Ctx, keyed)
	r.Must(err)
	wantEqual(w.t, "the job of a used key", again.ID+" "+string(again.Status), archived+" done")
	w.pressOnTask("archived", archived, "Run")
	r.Done(follow(r, "c", "after the run"))
	w.sent("after the run")
}

func (w *webTour) asynqmonCancel() {
	r := w.r
	const answer = "An answer that outlives its task."
	reply, gate := halted(answer)
	w.reply("active", reply)
	testkit.Eventually(w.t, "the queue to empty", func() bool {
		queue, err := w.inspector().GetQueueInfo(tasks.DefaultLane)
		return err == nil && queue.Pending+queue.Active == 0
	})
	id := follow(r, "c", "active")
	r.Reach(gate)
	w.pressOnTask("active", id, "Cancel")
	gate.Open()
	wantAnswer(w.t, r.Done(id), answer)
	r.Done(follow(r, "c", "after the cancel"))
	w.sent("active", "after the cancel")
	wantEqual(w.t, "Stop was pressed", slices.Contains(r.App.Clicks(), standin.ClickStop), false)
}

func TestC33AsynqmonAnswersWithoutATasksHash(t *testing.T) {
	t.Parallel()
	var queries atomic.Int32
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/query_range" {
			queries.Add(1)
		}
		fmt.Fprint(w, `{"status": "success", "data": {"resultType": "matrix", "result": []}}`)
	}))
	defer prometheus.Close()
	r := rig.Bare(t)
	worker := listeningWorker(r, "--prometheus-url", prometheus.URL)
	id, rdb := put(r, enqueue.Request{Lane: "spare", Prompt: "kept"}), r.Redis.Client()
	r.Must(asynq.NewInspectorFromRedisClient(rdb).ArchiveTask("spare", id))
	wantEqual(t, "hashes deleted", rdb.Del(r.Ctx, "asynq:{spare}:t:"+id).Val(), 1)

	for _, path := range []string{"queues", "queues/spare", "queues/spare/archived_tasks", "queue_stats", "servers", "redis_info", "metrics"} {
		worker.want(http.StatusOK, "GET /asynqmon/api/"+path, "")
	}
	wantEqual(t, "the job", r.Job(id).Status, tasks.StatusPending)
	wantContains(t, r.Run("status").Stdout, "spare", "1 pending")
	wantEqual(t, "the metrics tab asks Prometheus", queries.Load() > 0, true)
}
