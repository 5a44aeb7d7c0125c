//go:build !unix

package gocommand

import "os/exec"

// KillWithChildren leaves cmd as it is: here, Ctrl-C reaches every process on the console.
func KillWithChildren(*exec.Cmd) {}
