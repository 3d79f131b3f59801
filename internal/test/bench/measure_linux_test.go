package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"cbq/internal/test/testkit/rig"
)

type samples []time.Duration

func sample(n int, measure func(i int) time.Duration) samples {
	taken := make(samples, n)
	for i := range taken {
		taken[i] = measure(i)
	}
	return taken
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (s samples) report(b *testing.B, name string) {
	slices.Sort(s)
	report(b, name+"-median-ms", milliseconds(s[len(s)/2]))
	report(b, name+"-p95-ms", milliseconds(s[(len(s)-1)*95/100]))
}

func report(b *testing.B, unit string, value float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
}

// processorTime is what a running process has used so far.
func processorTime(r *rig.Rig, pid int) (total time.Duration) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	r.Must(err)
	for _, thread := range threads {
		if stat, err := os.ReadFile(thread); err == nil {
			total += time.Duration(number(r, strings.Fields(string(stat))[0]))
		}
	}
	return total
}

// megabytes reads a size such as VmRSS, or its peak VmHWM, of a running process.
func megabytes(r *rig.Rig, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	r.Must(err)
	return find(r, string(status), field+`:\s*(\d+) kB`) * 1024 / 1e6
}

// find returns the number that a pattern captures.
func find(r *rig.Rig, text, pattern string) float64 {
	r.T.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		r.T.Fatalf("no %q in %.500q", pattern, text)
	}
	return number(r, match[1])
}

func number(r *rig.Rig, text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	r.Must(err)
	return n
}

// profile adds up where the page's main thread spends its time, in seconds, by Chromium's names for that.
type profile map[string]float64

// during adds what the page spends on work, which must not load another document.
func (p profile) during(r *rig.Rig, work func()) {
	tab := r.Tab()
	r.Must(r.Browser.Call(tab, "Performance.enable", nil, nil))
	add := func(sign float64) {
		var read struct {
			Metrics []struct {
				Name  string
				Value float64
			}
		}
		r.Must(r.Browser.Call(tab, "Performance.getMetrics", nil, &read))
		for _, metric := range read.Metrics {
			p[metric.Name] += sign * metric.Value
		}
	}
	add(-1)
	work()
	add(1)
}

func (p profile) report(b *testing.B, name string, rounds int) {
	report(b, name+"-page-busy-ms", 1000*p["TaskDuration"]/float64(rounds))
	report(b, name+"-page-layout-ms", 1000*(p["LayoutDuration"]+p["RecalcStyleDuration"])/float64(rounds))
}
