// Package child starts a program in a process group of its own, so that the
// program and all that it starts can be ended together.
package child

import (
	"os/exec"
	"runtime"
	"time"
)

// Process is a program that has been started.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Start runs cmd as a dependant: on Linux it is killed when this process ends.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = dependant()
	return start(cmd)
}

// Detach runs cmd so that it outlives this process and its terminal.
func Detach(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = detached()
	return start(cmd)
}

func start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends,
		// so that thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the program to end and returns what exec.Cmd.Wait did.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill ends the whole group at once and waits for the program.
func (p *Process) Kill() {
	if p.Ended() {
		return // Its id may belong to another process by now.
	}
	killGroup(p.PID())
	<-p.done
}

// Stop asks the program to end, and kills it if it has not within grace.
func (p *Process) Stop(grace time.Duration) {
	if p.Ended() {
		return
	}
	terminate(p.PID())
	select {
	case <-p.done:
	case <-time.After(grace):
	}
	killGroup(p.PID()) // Its helpers may linger, even after a clean exit.
	<-p.done
}

// Ended reports whether the program has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}
