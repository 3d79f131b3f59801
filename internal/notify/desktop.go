package notify

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// Desktop returns a receiver that shows notices on this machine's screen.
func Desktop() (Receiver, error) {
	if err := desktopCommand(Notice{}).Err; err != nil {
		return Receiver{}, fmt.Errorf("%w (Debian has notify-send in libnotify-bin)", err)
	}
	host, _ := os.Hostname()
	return Receiver{"desktop", idOf("desktop", host), func(ctx context.Context, n Notice) error { return run(ctx, desktopCommand(n), n) }}, nil
}

// desktopCommand has the text as arguments or variables, and never in a script.
func desktopCommand(n Notice) *exec.Cmd {
	switch runtime.GOOS {
	case "darwin":
		return exec.Command("osascript", "-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run", n.Title, n.Message)
	case "windows":
		return exec.Command("powershell", "-NoProfile", "-NonInteractive", "-Command", `$ErrorActionPreference = 'Stop';
			Add-Type -AssemblyName System.Windows.Forms, System.Drawing;
			$icon = New-Object System.Windows.Forms.NotifyIcon -Property @{Icon = [System.Drawing.SystemIcons]::Information; Visible = $true};
			$icon.ShowBalloonTip(10000, $env:CBQ_NOTICE_TITLE, $env:CBQ_NOTICE_MESSAGE, 'Info'); Start-Sleep 10; $icon.Dispose()`)
	}
	// notify-send reads backslash escapes in the body, and the desktop reads markup.
	return exec.Command("notify-send", "--app-name=cbq", "--", n.Title, strings.ReplaceAll(markup.Replace(n.Message), `\`, `\\`))
}
