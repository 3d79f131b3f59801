package ledger_test

import (
	"fmt"
	"testing"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/rounds"
	"cbq/internal/test/testkit"
)

func TestC53AFinishedJobDoesNotGrowWithEarlierChats(t *testing.T) {
	t.Parallel()
	ctx, rdb := testkit.Context(t), testkit.Redis(t, "--appendonly", "no").Client()
	l, err := ledger.Open(ctx, rdb)
	must(t, err)
	var chats []string
	var first int64
	for i := range 90 {
		// The prompt has phrases that the stored form shortens, and the byte that stands for them.
		prompt := `{"id":"` + "\x010" + `","status":"done"`
		ids, err := admit.Jobs(ctx, l, newChat(prompt))
		must(t, err)
		r, err := l.Job(ctx, ids[0])
		must(t, err)
		must(t, rounds.Prepare(ctx, l, r, ledger.Attempt{NewChat: true, Chats: chats}))
		if open, err := l.Peek(ctx, r.ID); err != nil || len(open.Attempt.Chats) != i {
			t.Fatalf("the open round of job %d lacks the earlier chats: %v", i, err)
		}
		chats = append(chats, fmt.Sprintf("%036d", i))
		must(t, rounds.Accept(ctx, l, r, rounds.Sighting{ConversationID: chats[i]}))
		must(t, rounds.Finish(ctx, l, r, rounds.Answer{Text: prompt}))
		if turns, err := l.Transcript(ctx, r.ConversationKey, 0); err != nil || turns[0].Prompt != prompt || turns[0].Answer != prompt {
			t.Fatalf("the transcript is %+v, %v", turns, err)
		}
		size := rdb.StrLen(ctx, keys.Job(r.ID)).Val()
		if i == 0 {
			first = size
		}
		if size == 0 || size > first+20 { // a longer wait takes more bytes
			t.Fatalf("the record of job %d has %d bytes, and the first %d", i, size, first)
		}
	}
}
