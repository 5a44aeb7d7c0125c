//go:build unix && !linux

package launch

import (
	"os/exec"
	"syscall"
)

// isolate keeps the terminal's Ctrl-C from cmd, and gives it a process group.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// descendants needs Linux: elsewhere a child that leaves the process group is not found.
func descendants(int) []int { return nil }
