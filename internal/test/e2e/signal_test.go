package e2e

import "syscall"

const (
	sigint  = syscall.SIGINT
	sigterm = syscall.SIGTERM
	sigstop = syscall.SIGSTOP
	sigcont = syscall.SIGCONT
)
