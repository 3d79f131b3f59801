package awake

import (
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sys/windows"
)

const (
	esContinuous     = 0x80000000
	esSystemRequired = 0x00000001
)

var setThreadExecutionState = windows.NewLazySystemDLL("kernel32.dll").NewProc("SetThreadExecutionState")

// hold sets a state that belongs to its thread, and so ends with this process.
func hold(ctx context.Context) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if previous, _, err := setThreadExecutionState.Call(esContinuous | esSystemRequired); previous == 0 {
		return fmt.Errorf("SetThreadExecutionState: %w", err)
	}
	<-ctx.Done()
	_, _, _ = setThreadExecutionState.Call(esContinuous) // it has just worked
	return nil
}
