//go:build linux

package addressspace

import (
	"fmt"
	"math"
	"os"
	"syscall"
)

func limit() (int64, bool) {
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit)
	return int64(limit.Cur), err == nil && limit.Cur < math.MaxInt64
}

// used returns the size of the address space, or 0 without /proc.
func used() int64 {
	var pages int64
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &pages)
	return pages * int64(os.Getpagesize())
}
