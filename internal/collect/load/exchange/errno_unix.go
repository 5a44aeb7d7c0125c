//go:build !windows

package exchange

import "syscall"

var errnoCauses = map[syscall.Errno]Cause{
	syscall.ECONNREFUSED:  Refused,
	syscall.ECONNRESET:    Reset,
	syscall.ECONNABORTED:  Reset,
	syscall.EPIPE:         Reset,
	syscall.EHOSTUNREACH:  Unreachable,
	syscall.ENETUNREACH:   Unreachable,
	syscall.EMFILE:        NoDescriptors,
	syscall.ENFILE:        NoDescriptors,
	syscall.EADDRNOTAVAIL: NoPorts,
	syscall.EADDRINUSE:    NoPorts,
}
