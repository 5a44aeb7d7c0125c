package exchange

import (
	"syscall"

	"golang.org/x/sys/windows"
)

var errnoCauses = map[syscall.Errno]Cause{
	windows.WSAECONNREFUSED: Refused,
	windows.WSAECONNRESET:   Reset,
	windows.WSAECONNABORTED: Reset,
	windows.WSAEHOSTUNREACH: Unreachable,
	windows.WSAENETUNREACH:  Unreachable,
	windows.WSAEMFILE:       NoDescriptors,
	windows.WSAENOBUFS:      NoPorts,
	windows.WSAEADDRINUSE:   NoPorts,
}
