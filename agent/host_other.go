//go:build !linux

package agent

func diskSpace(string) (free, size uint64, ok bool) { return 0, 0, false }
