package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"cbq/internal/server"
	"cbq/internal/test/testkit/rig"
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

// whole reports the time, processor time and peak memory of one command.
func whole(b *testing.B, r *rig.Rig, args ...string) {
	cmd := r.Command(args...)
	took := timed(func() { _ = cmd.Run() })
	if code := cmd.ProcessState.ExitCode(); code != 0 && args[0] != "results" { // which says that rows have no answer
		b.Fatalf("%v: exit status %d", args, code)
	}
	report(b, args[0]+"-s", took.Seconds())
	report(b, args[0]+"-processor-s", (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	report(b, args[0]+"-MB", float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
}

// A batch is queued, listed, cancelled and pruned.
func BenchmarkBatch(b *testing.B) {
	for _, rows := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			r := withPrivateRedis(b)
			whole(b, r, "enqueue", "--file", batchFile(r, "rows", rows))
			whole(b, r, "results", "--batch", "rows")
			if listed, _ := r.Command("results", "--batch", "rows").Output(); bytes.Count(listed, []byte("\n")) != rows {
				b.Fatal("the results lack rows")
			}
			whole(b, r, "cancel", "--batch", "rows")
			whole(b, r, "prune", "--older-than", "1ms")
			if left := strings.Count(r.OK("jobs", "--all", "--json"), "\n"); left != 1 {
				b.Fatalf("%d jobs are left", left)
			}
		})
	}
}

func BenchmarkHundredThousandJobs(b *testing.B) {
	r := withPrivateRedis(b)
	whole(b, r, "enqueue", "--file", batchFile(r, "rows", 100_000))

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
	found, err := server.Find(r.Ctx, r.Env["CBQ_DATA_DIR"])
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
