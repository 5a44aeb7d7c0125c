//go:build unix

package gocommand

import (
	"os/exec"
	"syscall"
)

// KillWithChildren makes the end of cmd's context kill the processes that it started, too.
func KillWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
