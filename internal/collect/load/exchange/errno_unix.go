//go:build !windows

package exchange

import (
	"syscall"

	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

var errnoCauses = map[syscall.Errno]loadresult.Cause{
	syscall.ECONNREFUSED:  loadresult.Refused,
	syscall.ECONNRESET:    loadresult.Reset,
	syscall.ECONNABORTED:  loadresult.Reset,
	syscall.EPIPE:         loadresult.Reset,
	syscall.EHOSTUNREACH:  loadresult.Unreachable,
	syscall.ENETUNREACH:   loadresult.Unreachable,
	syscall.EMFILE:        loadresult.NoDescriptors,
	syscall.ENFILE:        loadresult.NoDescriptors,
	syscall.EADDRNOTAVAIL: loadresult.NoPorts,
	syscall.EADDRINUSE:    loadresult.NoPorts,
}
