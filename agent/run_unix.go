//go:build lagwhy_run && unix

package agent

import "syscall"

func closeOnExec(fd int) { syscall.CloseOnExec(fd) }
