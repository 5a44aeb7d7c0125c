//go:build lagwhy_run && !unix

// Code generated from agent/run_other.go. DO NOT EDIT.

package agent

// closeOnExec has nothing to do: only on Unix is the program given an extra descriptor.
func closeOnExec(int) {}
