package rig

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"cbq/internal/child"
	"cbq/internal/test/testkit"
)

// Nowhere returns a loopback URL at which nothing listens.
func Nowhere(t testing.TB) string { return fmt.Sprintf("http://127.0.0.1:%d", testkit.FreePort(t)) }

// Result is how a command ended. Code is -1 if a signal killed it.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Process is a running command.
type Process struct {
	Stdout, Stderr *Output

	rig     *Rig
	cmd     *exec.Cmd
	process *child.Process
}

// Command returns a cbq command in the rig's environment. Leading arguments of the form NAME=value add to that.
func (r *Rig) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(testkit.Binary(r.T, r.Tags...))
	if r.Program != nil {
		cmd = exec.Command(r.Program[0], r.Program[1:]...)
	}
	cmd.Dir = r.Home
	for name, value := range r.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	for ; len(args) > 0 && strings.Contains(args[0], "=") && !strings.HasPrefix(args[0], "-"); args = args[1:] {
		cmd.Env = append(cmd.Env, args[0])
	}
	cmd.Args = append(cmd.Args, args...)
	return cmd
}

// Start starts a command, which is killed when the test ends.
func (r *Rig) Start(args ...string) *Process {
	r.T.Helper()
	return r.StartWith(nil, args...)
}

// StartWith is Start with a standard input.
func (r *Rig) StartWith(stdin io.Reader, args ...string) *Process {
	r.T.Helper()
	p := &Process{Stdout: NewOutput(), Stderr: NewOutput(), rig: r, cmd: r.Command(args...)}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = stdin, p.Stdout, p.Stderr
	var err error
	p.process, err = child.Start(p.cmd)
	r.Must(err)
	r.T.Cleanup(func() {
		p.Kill()
		stderr := p.Stderr.String()
		if strings.Contains(stderr, "DATA RACE") || strings.Contains(stderr, "\ngoroutine ") {
			r.T.Errorf("cbq %.80q raced or panicked", args)
		}
		if r.T.Failed() && stderr != "" {
			r.T.Logf("stderr of cbq %.80q ends:\n%s", args, stderr[max(0, len(stderr)-6000):])
		}
	})
	return p
}

// Worker starts a worker, and returns once it serves a lane or stands by.
func (r *Rig) Worker(args ...string) *Process {
	r.T.Helper()
	env := 0
	for env < len(args) && strings.Contains(args[env], "=") && !strings.HasPrefix(args[env], "-") {
		env++
	}
	p := r.Start(append(append(args[:env:env], "worker", "--verbose"), args[env:]...)...)
	p.Await(p.Stderr, "msg=serving", "standing by", "crashpoint: killed")
	return p
}

// Run runs a command to its end.
func (r *Rig) Run(args ...string) Result {
	r.T.Helper()
	return r.Start(args...).Wait()
}

// RunWith is Run with a standard input.
func (r *Rig) RunWith(stdin string, args ...string) Result {
	r.T.Helper()
	return r.StartWith(strings.NewReader(stdin), args...).Wait()
}

// Exits runs a command that must end with this exit code.
func (r *Rig) Exits(code int, args ...string) Result {
	r.T.Helper()
	result := r.Run(args...)
	if result.Code != code {
		r.T.Fatalf("cbq %.80q: exit code %d, want %d\n%s%s", args, result.Code, code, result.Stdout, result.Stderr)
	}
	return result
}

// OK runs a command that must succeed, and returns its standard output.
func (r *Rig) OK(args ...string) string {
	r.T.Helper()
	return r.Exits(0, args...).Stdout
}

// JSON runs a command that must succeed with --json, and decodes its output into v.
func (r *Rig) JSON(v any, args ...string) {
	r.T.Helper()
	r.Must(json.Unmarshal([]byte(r.OK(append(args[:len(args):len(args)], "--json")...)), v))
}

// Enqueue runs "cbq enqueue" and returns the job's id.
func (r *Rig) Enqueue(args ...string) string {
	r.T.Helper()
	return strings.TrimSpace(r.OK(append([]string{"enqueue"}, args...)...))
}

// Wait waits for the command to end.
func (p *Process) Wait() Result {
	p.rig.T.Helper()
	select {
	case <-p.process.Done():
	case <-p.rig.Ctx.Done():
		p.rig.T.Fatalf("cbq %.80q did not end", p.cmd.Args[1:])
	}
	return Result{p.Stdout.String(), p.Stderr.String(), p.cmd.ProcessState.ExitCode()}
}

// Done is closed when the command has ended.
func (p *Process) Done() <-chan struct{} { return p.process.Done() }

// PID is the command's process id.
func (p *Process) PID() int { return p.process.PID() }

// Kill ends the command as a crash would.
func (p *Process) Kill() { p.process.Kill() }

// Signal sends the command a signal. SIGCONT first waits until it has stopped, since one that came sooner would be lost.
func (p *Process) Signal(signal os.Signal) {
	p.rig.T.Helper()
	testkit.Eventually(p.rig.T, "the process to stop", func() bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
		return signal != syscall.SIGCONT || err != nil || strings.Contains(string(status), "(stopped)")
	})
	p.rig.Must(p.cmd.Process.Signal(signal))
}

// Await waits until one of the command's outputs holds any of the texts.
func (p *Process) Await(output *Output, texts ...string) {
	p.rig.T.Helper()
	for ended := false; ; {
		all, grown := output.watch()
		for _, text := range texts {
			if strings.Contains(all, text) {
				return
			}
		}
		if ended {
			p.rig.T.Fatalf("cbq %.80q never printed %q", p.cmd.Args[1:], texts)
		}
		select {
		case <-grown:
		case <-p.process.Done():
			ended = true
		case <-p.rig.Ctx.Done():
			ended = true
		}
	}
}

// Output is what a command has written so far.
type Output struct {
	mu    sync.Mutex
	text  strings.Builder
	grown chan struct{}
}

// NewOutput returns an empty output, which is safe for concurrent use.
func NewOutput() *Output { return &Output{grown: make(chan struct{})} }

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.grown)
	o.grown = make(chan struct{})
	return o.text.Write(data)
}

func (o *Output) String() string {
	text, _ := o.watch()
	return text
}

func (o *Output) watch() (string, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String(), o.grown
}
