//go:build lagwhy_run && unix

// Code generated from agent/run_unix.go. DO NOT EDIT.

package agent

import "syscall"

func closeOnExec(fd int) { syscall.CloseOnExec(fd) }
