package launch

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// isolate keeps the console's Ctrl-C from cmd.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// A family is a process and all that it started.
type family struct{ leader *os.Process }

func familyOf(leader *os.Process) family { return family{leader} }

// terminate ends the tree at once: Windows has no gentler way that a console program must heed.
func (f family) terminate() { f.kill() }

func (f family) kill() {
	// Once the leader has been waited for, its number may be another process's.
	_ = f.leader.WithHandle(func(uintptr) {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(f.leader.Pid)).Run()
	})
	_ = f.leader.Kill()
}
