//go:build unix

package kube

import (
	"os"
	"os/exec"
	"syscall"
)

// tether becomes the program, and leaves behind a shell that kills the process group, with
// any wrapper's children, once descriptor 3 is closed. The kernel closes it when lagwhy dies.
const tether = `(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-`

func tethered(program string, arguments []string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-c", tether, "sh", program}, arguments...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// startTethered starts a command from tethered. kill may be called any number of times.
func startTethered(cmd *exec.Cmd) (kill func(), err error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.ExtraFiles = []*os.File{theirs}
	if err := cmd.Start(); err != nil {
		ours.Close()
		return nil, err
	}
	return func() { ours.Close() }, nil
}
