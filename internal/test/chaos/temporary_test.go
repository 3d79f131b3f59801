package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

const (
	temporaryName = "temporary chat"
	// temporaryGrace is how long a hold in a temporary chat is left to heal.
	temporaryGrace = 3 * time.Second
)

// nextTemporary makes up the search that starts the batch's temporary chat, and then its follow-up.
func (b *batch) nextTemporary() (order ordered, args []string) {
	b.ordered++
	order = ordered{Lane: b.name, Prompt: fmt.Sprintf("Prompt %d of %s.", b.ordered, b.name), Temporary: true, First: b.chat == ""}
	args = []string{"enqueue", "--key", fmt.Sprint(b.name, "-", b.ordered), "--lane", b.name}
	if order.First {
		b.chat, order.Tool = fmt.Sprint(b.name, "-temporary", b.ordered), tasks.ToolSearch
		args = append(args, "--temporary", "--tool", order.Tool, "--alias")
	} else {
		args = append(args, "--conversation")
	}
	order.Alias = b.chat
	return order, append(args, b.chat, order.Prompt)
}

// seeTemporary is see for a job in a temporary chat. That has no record, so an answer whose end no worker heard needs
// a person's word, and one whose tab was struck is lost.
func (l *lane) seeTemporary(id string) error {
	ctx, cancel := context.WithTimeout(l.Ctx, 2*testkit.Patience)
	defer cancel()
	for ctx.Err() == nil {
		job, err := l.Client.Wait(ctx, id, enqueue.WaitOptions{HoldGrace: temporaryGrace})
		switch _, held := errors.AsType[*enqueue.NotDoneError](err); {
		case job.Status.Ended(): // the judge knows whether it may be lost
			return nil
		case !held: // Redis is restarting
		case job.Status != tasks.StatusNeedsRecovery, job.Code == tasks.CodeConversationLost && l.fault.mustHeal:
			return err
		default:
			l.settleTemporary(job)
		}
	}
	return fmt.Errorf("job %s never ended", id)
}

// settleTemporary tells cbq the truth about a held job, or gives it up with its tab.
func (l *lane) settleTemporary(job tasks.Job) {
	verdict := []string{"resolve", job.ID, "--not-sent"}
	switch lost := job.Code == tasks.CodeConversationLost; {
	case lost && job.Uncertain():
		verdict[2] = "--abandon"
	case lost:
		verdict = []string{"skip", job.ID}
	case slices.ContainsFunc(l.App.Sends(), func(send standin.Send) bool { return send.Prompt == job.Prompt }):
		verdict[2] = "--sent"
	}
	l.redis.RLock()
	l.notef("a person's verdict after %s: %+v", job.Code, l.Run(verdict...))
	l.redis.RUnlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.temporaryHolds[job.ID] = job.Code
	for i, order := range l.orders {
		l.orders[i].MayBeLost = order.MayBeLost || order.Alias == job.Alias && job.Code == tasks.CodeConversationLost
	}
}

// leaveTemporary ends the lane's temporary chats, so that later faults find the lane in its first tab.
func (l *lane) leaveTemporary() {
	tabs, _ := l.browser.Tabs()
	for _, tab := range tabs {
		if strings.Contains(tab.URL, "temporary-chat") {
			l.notef("leaving a temporary chat: %v", l.browser.Call(tab.ID, "Page.navigate", map[string]any{"url": l.URL}, nil))
		}
	}
}
