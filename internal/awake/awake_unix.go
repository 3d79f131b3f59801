//go:build unix

package awake

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"cbq/internal/child"
)

// hold runs the system's inhibitor around cat, which reads a pipe from this process and so ends with it.
func hold(ctx context.Context) error {
	cmd := exec.Command("systemd-inhibit", "--what=sleep", "--mode=block", "--who=cbq", "--why=Jobs are due", "cat")
	if runtime.GOOS == "darwin" {
		cmd = exec.Command("caffeinate", "-i", "cat")
	}
	var said strings.Builder
	cmd.Stderr, cmd.WaitDelay = &said, time.Second
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	defer pipe.Close()
	process, err := child.Detach(cmd) // with no terminal, it cannot ask for a password
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		process.Kill()
		return nil
	case <-process.Done():
		return fmt.Errorf("%s ended with %s: %s", cmd.Args[0], cmd.ProcessState, strings.TrimSpace(said.String()))
	}
}
