package standin

import (
	"strings"
	"time"
)

// DropUnnoticed breaks the connection, and the page takes that for the end: until it loads the conversation again
// it shows the text so far with an action bar, and no error. The server finishes the answer.
func DropUnnoticed() Step { return dropAfter("stump") }

// Garble adds text to the open message through a delta that is not valid JSON. The page goes without that text
// until it loads the conversation after the answer.
func Garble(text string) Step {
	return func(w *writer) {
		w.openMessage()
		w.save(w.write(text))
		whole := encode(object{"p": textPointer, "o": "append", "v": text})
		w.appending = false
		w.push(event{text: "event: delta\ndata: " + whole[:len(whole)-2] + "\n\n"})
	}
}

// StickStop makes the page that sent the prompt draw the whole answer, but keep Stop and draw no action bar.
func StickStop() Step { return cue("stick") }

// Freeze makes the page that sent the prompt read the rest of the stream and draw none of it.
func Freeze() Step { return cue("freeze") }

// Endless streams text at this many bytes a second, to a frozen page, until the reply is stopped. To spare the
// test's own memory it falls silent after 128 MiB.
func Endless(rate int) Step {
	return func(w *writer) {
		const line, pause = "This answer has no end, and goes on like this.\n\n", 20 * time.Millisecond
		Freeze()(w)
		chunk := strings.Repeat(line, 1+rate/int(time.Second/pause)/len(line))
		w.reply.ChunkSize = len(chunk)
		for w.text.Len() < 128<<20 && w.sleep(pause) {
			w.say(chunk)
		}
		<-w.ctx.Done()
	}
}
