//go:build unix

package launch

import (
	"os"
	"syscall"
)

// A family is a process that was started in isolation, and all that it started.
// It holds the arguments for kill(2), where a negative number is a process group.
type family []int

func familyOf(leader *os.Process) family {
	return append(descendants(leader.Pid), -leader.Pid)
}

func (f family) terminate() {
	f.signal(syscall.SIGTERM)
	f.signal(syscall.SIGCONT) // one that is stopped would not see it
}

func (f family) kill() { f.signal(syscall.SIGKILL) }

func (f family) signal(signal syscall.Signal) {
	for _, id := range f {
		_ = syscall.Kill(id, signal) // it may be gone already
	}
}
