package bench

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"cbq/internal/test/testkit/rig"
	"cbq/internal/web"
)

// withPrivateRedis has commands use the Redis that cbq starts for itself.
func withPrivateRedis(b *testing.B) *rig.Rig {
	r := bare(b)
	r.UsePrivateRedis()
	r.Enqueue("start Redis")
	return r
}

func command(r *rig.Rig, n int, args ...string) samples {
	return sample(n, func(int) time.Duration {
		cmd := r.Command(args...)
		return timed(func() { r.Must(cmd.Run()) })
	})
}

func BenchmarkEnqueue(b *testing.B) {
	r := withPrivateRedis(b)
	command(r, 200, "version").report(b, "version")
	command(r, 200, "enqueue", "prompt").report(b, "enqueue")
}

func BenchmarkHundredThousandJobs(b *testing.B) {
	r := withPrivateRedis(b)
	cmd := r.Command("enqueue", "--file", batchFile(r, "rows", 100_000))
	report(b, "enqueue-s", timed(func() { r.Must(cmd.Run()) }).Seconds())
	report(b, "enqueue-MB", float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)

	r.Worker("--listen", "127.0.0.1:0")
	command(r, 40, "jobs").report(b, "jobs")
	command(r, 3, "jobs", "--all").report(b, "jobs-all")
	command(r, 40, "status").report(b, "status")
	get := listener(r)
	sample(40, func(int) time.Duration { return timed(func() { get("/metrics") }) }).report(b, "metrics")
	sample(40, func(int) time.Duration {
		return timed(func() {
			for _, path := range []string{"/", "/api/v1/lanes", "/api/v1/failures", "/api/v1/jobs"} {
				get(path)
			}
		})
	}).report(b, "dashboard")
	sample(40, func(int) time.Duration { return timed(func() { get("/api/v1/jobs?q=nowhere") }) }).report(b, "search")
}

// listener returns a function that reads a path from the worker's listener.
func listener(r *rig.Rig) func(path string) string {
	found, err := web.Find(r.Ctx, r.Env["CBQ_DATA_DIR"])
	r.Must(err)
	token, err := os.ReadFile(filepath.Join(r.Env["CBQ_DATA_DIR"], "token"))
	r.Must(err)
	return func(path string) string {
		request, err := http.NewRequestWithContext(r.Ctx, http.MethodGet, found.URL+path, http.NoBody)
		r.Must(err)
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
		response, err := http.DefaultTransport.RoundTrip(request)
		r.Must(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			r.T.Fatalf("%s: %s %v", path, response.Status, err)
		}
		return string(body)
	}
}
