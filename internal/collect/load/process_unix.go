//go:build unix

package load

import (
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

// spareDescriptors returns how many connections the open-file limit allows,
// leaving some for the rest of the program. Go raised that limit as far as it
// may go when the process started.
func spareDescriptors() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return MaxConcurrency
	}
	files := int(min(limit.Cur, 2*MaxConcurrency))
	return max(files-min(files/2, 64), 1)
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func shellCommand(line string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", line)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// tether learns a process group from its input, and kills it when that input ends.
const tether = `trap '' HUP INT TERM; read -r group || exit; read -r _; kill -s KILL -- "-$group"`

// startTethered starts a command that cannot outlive this process. A process
// that is killed cleans up nothing, but its pipes close: a second shell waits
// for that. Call release once the command has been stopped.
func startTethered(cmd *exec.Cmd) (release func(), err error) {
	watcher := shellCommand(tether)
	pipe, err := watcher.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	release = func() { _ = watcher.Process.Kill(); _ = watcher.Wait() }
	if err := cmd.Start(); err != nil {
		release()
		return nil, err
	}
	_, _ = fmt.Fprintln(pipe, cmd.Process.Pid)
	return release, nil
}

// stopCommand ends a command and all that it started. An interrupt comes first,
// because most load tools answer one with their summary.
func stopCommand(cmd *exec.Cmd) {
	group := -cmd.Process.Pid
	err := syscall.Kill(group, syscall.SIGINT)
	for deadline := time.Now().Add(commandGrace); err == nil && time.Now().Before(deadline); err = syscall.Kill(group, 0) {
		time.Sleep(tick)
	}
	if err == nil {
		_ = syscall.Kill(group, syscall.SIGKILL)
	}
}
