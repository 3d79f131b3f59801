package testkit

import (
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cbq/internal/redisconn"
)

func TestRedisRestartAndRestore(t *testing.T) {
	ctx, server := Context(t), Redis(t)
	client := server.Client()
	must(t, client.Set(ctx, "k", "old", 0).Err())
	backup := server.Backup()
	must(t, client.Set(ctx, "k", "new", 0).Err())
	server.Restart()
	restarted := client.Get(ctx, "k").Val()
	server.Restore(backup)
	if restored := client.Get(ctx, "k").Val(); restarted != "new" || restored != "old" {
		t.Errorf("got %q after the restart and %q after the restore", restarted, restored)
	}
}

func TestProxyFaults(t *testing.T) {
	ctx := Context(t)
	proxy := Proxy(t, Redis(t).Addr)
	client, err := redisconn.Open(proxy.Addr)
	must(t, err)
	defer client.Close()

	dropped := proxy.DropReply([]byte("counter"))
	if n := client.Incr(ctx, "counter").Val(); n != 2 {
		t.Fatalf("got %d; the client should have repeated the command whose reply was lost", n)
	}
	<-dropped
	proxy.Refuse(true)
	must(t, client.Ping(ctx).Err())
	proxy.Cut()
	if client.Ping(ctx).Err() == nil {
		t.Error("a ping passed a cut and refusing proxy")
	}
	proxy.Refuse(false)
	must(t, client.Ping(ctx).Err())
}

func TestBrowserActsAsAPerson(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("hello")) }))
	defer site.Close()
	for name, start := range map[string]func(testing.TB, string, ...string) *Browser{"headless": Chromium, "visible": VisibleChromium} {
		t.Run(name, func(t *testing.T) {
			b := start(t, site.URL)
			b.Restart()
			tabs, err := b.Tabs()
			must(t, err)
			if len(tabs) != 1 || tabs[0].URL != site.URL+"/" {
				t.Fatalf("tabs after a restart: %v", tabs)
			}
			first := tabs[0].ID
			becomes := func(want string) {
				Eventually(t, "the tab to be "+want, func() bool {
					var state string
					must(t, b.Eval(first, "Promise.resolve(document.visibilityState)", &state))
					return state == want
				})
			}
			second, err := b.NewTab(site.URL)
			must(t, err)
			becomes("hidden")
			must(t, b.Activate(first))
			becomes("visible")
			must(t, b.CloseTab(second))
			if err := b.Eval(first, "absent", nil); err == nil || !strings.Contains(err.Error(), "ReferenceError") {
				t.Errorf("an exception gave %v", err)
			}

			path := filepath.Join(t.TempDir(), "tab.png")
			must(t, b.Screenshot(first, path))
			file, err := os.Open(path)
			must(t, err)
			defer file.Close()
			_, err = png.DecodeConfig(file)
			must(t, err)
		})
	}
}
