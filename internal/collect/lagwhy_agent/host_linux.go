// Code generated from agent/host_linux.go. DO NOT EDIT.

package agent

import "syscall"

func diskSpace(path string) (free, size uint64, ok bool) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(path, &disk)
	return disk.Bavail * uint64(disk.Frsize), disk.Blocks * uint64(disk.Frsize), err == nil
}
