package launch

import (
	"fmt"
	"slices"

	"github.com/prometheus/procfs"

	"github.com/lagwhy/lagwhy/internal/collect"
)

// hasPort reports whether a process listens on a TCP port, or has a UDP socket that is connected to no peer.
func hasPort(pid int) bool {
	if addresses, _ := collect.Listening(pid); len(addresses) > 0 {
		return true
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return false
	}
	process, err := proc.Proc(pid)
	if err != nil {
		return false
	}
	open, _ := process.FileDescriptorTargets()
	// Either family may be absent.
	four, _ := proc.NetUDP()
	six, _ := proc.NetUDP6()
	for _, socket := range append(four, six...) {
		if socket.RemPort == 0 && slices.Contains(open, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			return true
		}
	}
	return false
}
