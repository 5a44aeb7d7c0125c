//go:build !linux

package collect

import (
	"errors"
	"net/netip"
)

func (c *collection) identify([]string) error {
	if c.PID != 0 && c.Exited == nil {
		return errors.New("--pid needs Linux: leave it out")
	}
	return nil
}

// wantsCPU cannot tell here.
func wantsCPU(int) bool { return false }

// Listening returns the TCP addresses on which a process listens. It needs Linux.
func Listening(int) ([]netip.AddrPort, error) { return nil, errors.ErrUnsupported }
