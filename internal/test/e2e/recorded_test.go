package e2e

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func recording(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(testkit.Shared(t, "recordings/chatgpt/"+name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// lastTurn reads a conversation that was saved from the site as a tree, and returns the prompt of its last turn and
// a reply that plays what followed. It supplies status and end_turn where they were cut from the recording.
func lastTurn(t *testing.T, name string) (prompt string, reply standin.Reply) {
	t.Helper()
	var saved struct {
		Current string `json:"current_node"`
		Mapping map[string]struct {
			Parent  string
			Message standin.Message
		}
	}
	if err := json.Unmarshal(recording(t, name), &saved); err != nil {
		t.Fatal(err)
	}
	reply.Picture = standin.SampleImage(0)
	for node := saved.Mapping[saved.Current]; node.Message != nil; node = saved.Mapping[node.Parent] {
		if node.Message["author"].(map[string]any)["role"] == "user" {
			slices.Reverse(reply.Messages)
			prompt, _ = node.Message["content"].(map[string]any)["parts"].([]any)[0].(string)
			return prompt, reply
		}
		m := standin.Message{"status": "finished_successfully", "end_turn": len(reply.Messages) == 0, "metadata": map[string]any{}}
		maps.Copy(m, node.Message)
		reply.Messages = append(reply.Messages, m)
	}
	t.Fatalf("%s has no prompt", name)
	return "", reply
}

// rightReadings check a job that replayed each recorded conversation.
var rightReadings = []struct {
	file  string
	check func(*testing.T, *rig.Rig, tasks.Job)
}{
	{"temporary-plain.json", func(t *testing.T, _ *rig.Rig, job tasks.Job) { wantAnswer(t, job, "ok") }},
	{"preamble.json", func(t *testing.T, _ *rig.Rig, job tasks.Job) { wantAnswer(t, job, "answer 1") }},
	{"writing-block.json", func(t *testing.T, _ *rig.Rig, job tasks.Job) {
		wantAnswer(t, job, "# Apple Notes\n\nApples are crisp, juicy fruits that come in many colors, including red, green, and yellow. "+
			"They are rich in fiber and vitamin C, making them a nutritious and delicious snack.")
	}},
	{"canvas-old.json", func(t *testing.T, _ *rig.Rig, job tasks.Job) {
		wantContains(t, job.Answer, "canvas 1\n", "\nassistant text 1")
		wantNone(t, job.Answer, "tool text", `"content"`)
	}},
	{"search.json", func(t *testing.T, _ *rig.Rig, job tasks.Job) {
		const news = "statice.is/publications/news-archive/inhabitants/"
		body, sources, _ := strings.Cut(job.Answer, "**Sources**")
		wantContains(t, body, "As of October 2026, **Iceland’s population is approximately 396,500 people**, according",
			"\n- **Latest official population:** 396,500\n", "](https://"+news+"population-in-the-2nd-quarter-2026", "](https://www."+news+"population-1-january-2026/")
		wantContains(t, sources, "1. Statistics Iceland — [Population in the 2nd quarter of 2026](https://"+news+"population-in-the-2nd-quarter-2026).\n",
			"\n2. Statistics Iceland — [", "rather than a real-time population count.*")
		wantNone(t, job.Answer, "<", "turn446501", "\ue200", `\`, "Search", "Worked for")
	}},
	{"image-only.json", func(t *testing.T, r *rig.Rig, job tasks.Job) {
		wantAnswer(t, job, "")
		wantPicture(t, r, job, standin.SampleImage(0))
	}},
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("want no %q in:\n%s", part, text)
		}
	}
}

func wantPicture(t *testing.T, r *rig.Rig, job tasks.Job, picture []byte) {
	t.Helper()
	for _, file := range job.Artifacts {
		var content bytes.Buffer
		r.Must(r.Client.ReadFile(r.Ctx, file, &content))
		if bytes.Equal(content.Bytes(), picture) {
			return
		}
	}
	t.Fatalf("job %s has not its picture among %+v", job.ID, job.Artifacts)
}

// enqueueAndWait runs "cbq enqueue --wait", which must succeed.
func enqueueAndWait(r *rig.Rig, args ...string) (job tasks.Job) {
	r.T.Helper()
	r.JSON(&job, append([]string{"enqueue", "--wait"}, args...)...)
	return job
}

// replaceWorker kills a worker, lets something happen while there is none, and starts its successor.
func replaceWorker(r *rig.Rig, worker *rig.Process, meanwhile func()) *rig.Process {
	r.T.Helper()
	worker.Kill()
	meanwhile()
	r.ExpireLeases()
	return r.Worker()
}

// finishAt opens the gate that the latest reply waits at, and returns when the server has ended that reply.
func finishAt(r *rig.Rig, gate *standin.Gate) {
	r.T.Helper()
	gate.Open()
	_, err := r.App.WaitEnded(r.Ctx, len(r.App.Sends()))
	r.Must(err)
}

func TestRecordedConversationsAreReadRightly(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		recording(t, "README.md")
		r := rig.New(t, standin.Options{Layout: layout})
		r.Profile(eager)
		add, worker := script(r, nil), r.Worker()
		var prompts []string
		for i, reading := range rightReadings {
			r.Renew()
			t.Log(reading.file)
			r.App.ConfigureLive(func(o *standin.Options) { o.TreeRecord = i%2 == 1 })
			prompt, reply := lastTurn(t, reading.file)
			reply.Delay, prompts = 5*time.Millisecond, append(prompts, prompt, prompt)
			add(prompt, reply)
			heard := enqueueAndWait(r, prompt)
			reading.check(t, r, heard)
			wantEqual(t, "proof", heard.Proof, tasks.ProofStream)

			reply.Hold = standin.NewGate()
			add(prompt, reply)
			id := r.Enqueue("--key", reading.file, prompt)
			r.Reach(reply.Hold)
			r.Accepted(id)
			worker = replaceWorker(r, worker, func() { finishAt(r, reply.Hold) })
			saved := enqueueAndWait(r, "--key", reading.file, prompt)
			reading.check(t, r, saved)
			wantEqual(t, "proof", saved.Proof, tasks.ProofRecord)
			wantAnswer(t, saved, heard.Answer)
		}
		r.WantSends(prompts...)
	})
}

func TestRecordedResumeStaysOpenAndShowsOnlyTheAnswer(t *testing.T) {
	t.Parallel()
	const paragraph = "下面是一个完整的 **Intelligent UI 交互实验台**。它模拟一个 AI 产品的 Billing Control Center，包含三个可切换的工作区。" +
		"所有数据均为虚构，交互计算在当前界面中完成，不会操作真实数据库或发起支付。"
	var request struct {
		Messages []struct{ Content struct{ Parts []string } }
	}
	events, sent := recording(t, "resume-head.sse"), recording(t, "send-request.json")
	r, end := rig.New(t, standin.Options{Layout: standin.September}), standin.NewGate()
	r.Profile(eager)
	r.Must(json.Unmarshal(sent, &request))
	prompt := request.Messages[0].Content.Parts[0]
	script(r, map[string]standin.Reply{prompt: {Gzip: true, Steps: []standin.Step{standin.Resumed(string(events)), standin.Wait(end)}}})
	r.Worker()

	ask := r.Start("ask", "--stream", "--key", "k", prompt)
	ask.Await(ask.Stdout, paragraph)
	awaitPage(r, "document.body.innerText.includes('发起支付')")
	id := r.Enqueue("--key", "k", prompt)
	wantEqual(t, "status", r.Accepted(id).Status, tasks.StatusRunning)
	wantEqual(t, "live text", strings.TrimSpace(ask.Stdout.String()), paragraph)

	r.Must(r.App.Person("").Stop(r.Ctx))
	wantEqual(t, "text so far", strings.TrimSpace(r.Held(id, tasks.CodeAnswerInterrupted).PartialAnswer), paragraph)
	r.WantSends(prompt)
}
