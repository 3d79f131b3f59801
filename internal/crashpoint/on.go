//go:build crashpoints

package crashpoint

import (
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

var (
	crashAt  = os.Getenv("CBQ_CRASH_AT")
	freezeAt = os.Getenv("CBQ_FREEZE_AT")
	traced   = os.Getenv("CBQ_TRACE_POINTS") != ""
	frozen   atomic.Bool
)

// At kills the process if CBQ_CRASH_AT names this point, and stops it, once, if CBQ_FREEZE_AT does.
func At(name string) {
	switch {
	case name == crashAt:
		fmt.Fprintln(os.Stderr, "crashpoint: killed at", name)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	case name == freezeAt && frozen.CompareAndSwap(false, true):
		freeze(name)
	case traced:
		fmt.Fprintln(os.Stderr, "crashpoint: passed", name)
	}
}

// freeze returns only after SIGCONT: SIGSTOP alone may let this thread run on for a moment. One that comes before the
// stop is lost, so a test first waits for that.
func freeze(name string) {
	woken := make(chan os.Signal, 1)
	signal.Notify(woken, syscall.SIGCONT)
	fmt.Fprintln(os.Stderr, "crashpoint: frozen at", name)
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	<-woken
}
