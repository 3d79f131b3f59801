package redisconn

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for raw, want := range map[string]string{
		"h:1":                        "0 [h:1] db0 : tls=false",
		"redis://h":                  "0 [h:6379] db0 : tls=false",
		"REDISS://u:p%2F@[::1]:7/3":  "0 [[::1]:7] db3 u:p/ tls=true",
		"unix://:p@/a%20b/r?db=2":    "1 [/a b/r] db2 :p tls=false",
		"rediss-cluster://:p@a,b:2/": "3 [a:6379 b:2] db0 :p tls=true",

		"redis-sentinel://a:1,b/4?master=m": "2 [a:1 b:26379] db4 : tls=false",
	} {
		kind, o, err := parse(raw)
		if err != nil {
			t.Errorf("%s: %v", raw, err)
			continue
		}
		if got := fmt.Sprintf("%d %v db%d %s:%s tls=%t", kind, o.Addrs, o.DB, o.Username, o.Password, o.TLSConfig != nil); got != want {
			t.Errorf("%s: got %s, want %s", raw, got, want)
		}
	}
}

func TestBadURLsAreRefusedWithoutTheirPassword(t *testing.T) {
	for _, raw := range []string{
		"", "host", "redis://", "http://:hunter2@h", "redis://:hunter2@h:0", "redis://:hunter2@h:port",
		"redis://u:hunter2/x@h", "redis://u:12/hunter2@h", "redis://u:hunter2#@h", "redis://u:1?hunter2@h", "redis://:%hunter2@h",
		"redis://:hunter2@a,b", "redis://h/-1", "redis://h?password=hunter2", "redis://h?ca=x", "u:hunter2@h:1/x",
		"unix://relative", "redis-cluster://a,,b", "redis-cluster://a/1", "redis-sentinel://a?sentinel_password=x@hunter2",
		"rediss://:hunter2@h?ca=absent.pem", "rediss://h?ca=url.go", "rediss://h?key=url.go",
	} {
		_, err := Open(raw)
		if !errors.Is(err, ErrBadURL) {
			t.Errorf("%q: got %v, want ErrBadURL", raw, err)
		} else if shown := err.Error() + " " + Redact(raw); strings.Contains(shown, "hunter2") {
			t.Errorf("%q shows its password: %s", raw, shown)
		}
	}
}

func TestRedactKeepsTheRest(t *testing.T) {
	for raw, want := range map[string]string{
		"redis://u:p@h:1/2":    "redis://u:xxxxx@h:1/2",
		"unix:///home/a@b/r":   "unix:///home/a@b/r",
		"h:1":                  "h:1",
		"redis://h?password=p": "redis://h?password=xxxxx",
	} {
		if got := Redact(raw); got != want {
			t.Errorf("%s: got %s, want %s", raw, got, want)
		}
	}
}

func FuzzPassword(f *testing.F) {
	f.Add("a/b?c#d@e:%,")
	f.Fuzz(func(t *testing.T, password string) {
		encoded := "redis-cluster://" + url.UserPassword("u", password).String() + "@a,b"
		if _, o, err := parse(encoded); err != nil || o.Password != password {
			t.Errorf("%s: got %+v, %v", encoded, o, err)
		}
		if shown := Redact("redis://u:hunter2" + password + "hunter2@h"); strings.Contains(shown, "hunter2") {
			t.Errorf("the password shows in %s", shown)
		}
	})
}
