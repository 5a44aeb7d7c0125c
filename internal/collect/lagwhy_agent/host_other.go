//go:build !linux

// Code generated from agent/host_other.go. DO NOT EDIT.

package agent

func diskSpace(string) (free, size uint64, ok bool) { return 0, 0, false }
