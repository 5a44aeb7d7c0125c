//go:build !unix

package relay

import (
	"net"
	"time"
)

// Through returns conn: this system has no job control.
func Through(conn net.Conn, _ time.Duration) net.Conn { return conn }
