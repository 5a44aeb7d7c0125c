package collect

import (
	"net"
	"sync/atomic"
	"time"
)

const (
	// graceLimit bounds all that is still fetched after Ctrl-C.
	graceLimit = 3 * time.Second
	// silenceLimit ends it sooner: a frozen target, or an endpoint that hangs, has nothing to save.
	silenceLimit = 600 * time.Millisecond
)

// Grace returns once the last evidence after Ctrl-C is no longer worth waiting for.
func (t *Target) Grace() { t.graceWhile(func() bool { return false }) }

// graceWhile is Grace for a target that can be seen to be working although it sends nothing.
func (t *Target) graceWhile(working func() bool) {
	// Silence is counted in steps, so that time in which lagwhy itself could not read is not held against the target.
	const step = 20 * time.Millisecond
	deadline := time.Now().Add(graceLimit)
	for silent := time.Duration(0); silent < silenceLimit && time.Now().Before(deadline); silent += step {
		if time.Sleep(step); t.heard.Swap(false) || working() {
			silent = 0
		}
	}
}

// A heardConn notes that the other side has sent something.
type heardConn struct {
	net.Conn
	heard *atomic.Bool
}

func (c heardConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}
	return n, err
}
