//go:build unix

package main

import (
	"log"
	"syscall"
)

// ownCPU returns the process's CPU time in nanoseconds.
func ownCPU() int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}
