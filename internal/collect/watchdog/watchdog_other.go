//go:build !unix

package watchdog

import (
	"net"
	"time"
)

// Guard returns conn: this system has no job control.
func Guard(conn net.Conn, _ time.Duration) net.Conn { return conn }
