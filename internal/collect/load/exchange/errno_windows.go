package exchange

import (
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

var errnoCauses = map[syscall.Errno]loadresult.Cause{
	windows.WSAECONNREFUSED: loadresult.Refused,
	windows.WSAECONNRESET:   loadresult.Reset,
	windows.WSAECONNABORTED: loadresult.Reset,
	windows.WSAEHOSTUNREACH: loadresult.Unreachable,
	windows.WSAENETUNREACH:  loadresult.Unreachable,
	windows.WSAEMFILE:       loadresult.NoDescriptors,
	windows.WSAENOBUFS:      loadresult.NoPorts,
	windows.WSAEADDRINUSE:   loadresult.NoPorts,
}
