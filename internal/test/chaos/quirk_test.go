package chaos

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"cbq/internal/standin"
	"cbq/tasks"
)

// quirk is a way in which the app makes one answer hard to collect. change gets the ordinary reply.
type quirk struct {
	name   string
	change func(*standin.Reply, standin.Send)
}

const (
	// researchMark ends the prompts that are answered with a report.
	researchMark = " Research it."
	researchName = "research task"
	taskTime     = 700 * time.Millisecond
)

var quirks = []quirk{
	{"stream dropped unnoticed", func(r *standin.Reply, _ standin.Send) {
		r.Steps = []standin.Step{standin.Say(takeThird(r)), standin.Sleep(50 * time.Millisecond), standin.DropUnnoticed()}
	}},
	{"stream damaged", func(r *standin.Reply, _ standin.Send) {
		r.Steps = []standin.Step{standin.Say(takeThird(r)), standin.Garble(takeThird(r))}
	}},
	{"stream instant", func(r *standin.Reply, _ standin.Send) { r.OnePacket, r.Delay, r.Transport = true, 0, standin.Direct }},
	{"stream gzip-encoded", func(r *standin.Reply, _ standin.Send) { r.Gzip = true }},
	{"tab stuck on Stop", func(r *standin.Reply, _ standin.Send) { r.Steps = []standin.Step{standin.StickStop()} }},
	{"tab stuck on Thinking", func(r *standin.Reply, _ standin.Send) {
		r.Steps = []standin.Step{standin.Remark("Let me think."), standin.Freeze()}
	}},
	{"image only", func(r *standin.Reply, send standin.Send) { *r = standin.ImageOnly(pictureFor(send)) }},
	{"image task", func(r *standin.Reply, send standin.Send) {
		*r = standin.ImageLater(pictureFor(send), nil)
		r.TaskTime = taskTime
	}},
	{"stream dropped and resumed", func(r *standin.Reply, _ standin.Send) {
		r.Steps = []standin.Step{standin.Say(takeThird(r)), standin.Drop()}
	}},
}

// takeThird takes about the first third off a reply's text.
func takeThird(r *standin.Reply) (start string) {
	cut := len(r.Text)/3 + strings.Index(r.Text[len(r.Text)/3:], " ")
	start, r.Text = r.Text[:cut], r.Text[cut:]
	return start
}

// pictureFor is different for every send: a PNG may have bytes after its end.
func pictureFor(send standin.Send) []byte {
	return fmt.Append(standin.SampleImage(1), send.Index)
}

// twist gives every second reply to a job with no tool the next of the quirks, and to a tool what it makes.
func (w *world) twist(reply standin.Reply, send standin.Send) standin.Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	if strings.HasPrefix(send.Prompt, personSays) {
		return reply
	}
	if send.Tool == standin.ToolSearch || send.Tool == standin.ToolResearch {
		reply.Text, reply.Citations = reply.Text+" "+standin.Cite(0), []standin.Citation{sourceFor(send)}
	}
	if strings.HasSuffix(send.Prompt, researchMark) {
		w.twisted[researchName]++
		reply = standin.Research(reply.Text, nil, reply.Citations...)
		reply.TaskTime = time.Duration(1+send.Index%8) * taskTime
	} else if send.Temporary { // it cannot be loaded again, which is the cure for most quirks
		w.twisted[temporaryName]++
	} else if send.Tool == standin.ToolSearch {
		w.twisted["tool: search"]++
	} else if send.Tool == standin.ToolImage {
		w.twisted["tool: image"]++
		reply = []standin.Reply{standin.ImageOnly(pictureFor(send)), standin.ImageLater(pictureFor(send), nil)}[send.Index%2]
	} else if w.replies++; w.replies%2 == 0 {
		q := quirks[w.replies/2%len(quirks)]
		w.twisted[q.name]++
		q.change(&reply, send)
	}
	return reply
}

// expectReport keeps the record readable until the job has been seen through, since a report is nowhere else.
func (w *world) expectReport() {
	w.reportsDue.Add(1)
	w.App.ConfigureLive(func(o *standin.Options) { o.OpaqueStream, o.HideRecord = false, false })
}

func TestJudgeWantsTheExactAnswer(t *testing.T) {
	text, picture := standin.Send{Ending: standin.Finished}, standin.Send{Index: 1, Ending: standin.Finished}
	text.Answer = answerTo(text)
	respelt := strings.ReplaceAll(text.Answer, "__", "**")
	saved := func(send standin.Send) []tasks.File {
		return []tasks.File{{SHA256: fmt.Sprintf("%x", sha256.Sum256(pictureFor(send)))}}
	}
	for i, c := range []struct {
		job   tasks.Job
		whole bool
	}{
		{tasks.Job{Answer: text.Answer, Proof: tasks.ProofStream}, true},
		{tasks.Job{Answer: respelt, Proof: tasks.ProofDOM}, true},
		{tasks.Job{Answer: respelt, Proof: tasks.ProofRecord}, false},
		{tasks.Job{Answer: strings.ReplaceAll(text.Answer, "é", "Ã©"), Proof: tasks.ProofDOM}, false},
		{tasks.Job{Answer: standin.Acknowledgement}, false},
		{tasks.Job{Artifacts: saved(picture)}, true},
		{tasks.Job{Artifacts: saved(standin.Send{Index: 2})}, false},
		{tasks.Job{}, false},
	} {
		if _, whole := answersOf([]standin.Send{text, picture}).of(c.job); whole != c.whole {
			t.Errorf("case %d: whole is %v", i, whole)
		}
	}
}
