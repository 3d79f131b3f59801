package bench

import (
	"flag"
	"net"
	"strings"
	"testing"
	"time"

	"cbq/internal/standin"
)

var oracle = flag.String("oracle", "", "the path of oracle's command, to measure beside cbq")

// Each command starts a new chat and prints its answer. Neither has anything running for it but the browser
// and cbq's Redis.
func BenchmarkWholeCommand(b *testing.B) {
	r := withBrowser(b, standin.Options{})
	r.App.Script(func(standin.Send) standin.Reply { return standin.Reply{Text: "The whole of a short answer."} })
	measure := func(name string, n int, args ...string) {
		sample(n, func(int) time.Duration {
			return overhead(r, func() {
				if printed := r.OK(args...); !strings.Contains(printed, "The whole of a short answer.") {
					b.Fatalf("%s printed %q", name, printed)
				}
			})
		}).report(b, name)
	}
	measure("cbq", 20, "ask", "A question of ordinary length")
	if *oracle == "" {
		return
	}
	if interfaces, err := net.Interfaces(); err != nil || len(interfaces) > 1 {
		b.Fatal("oracle must run in a network that has only loopback: use make bench-oracle")
	}
	r.Program = []string{*oracle}
	measure("oracle", 7, "--engine", "browser", "--remote-chrome", strings.TrimPrefix(r.Browser.Endpoint, "http://"),
		"--chatgpt-url", r.URL, "--browser-model-strategy", "ignore", "--force", "--prompt", "A question of ordinary length")
}
