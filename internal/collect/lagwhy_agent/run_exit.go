//go:build lagwhy_run && go1.23

// Code generated from agent/run_exit.go. DO NOT EDIT.

package agent

import _ "unsafe" // for go:linkname, which here needs -ldflags=-checklinkname=0

// exitHook is laid out as internal/runtime/exithook.Hook is.
type exitHook struct {
	run       func()
	onFailure bool
}

//go:linkname addExitHook internal/runtime/exithook.Add
func addExitHook(exitHook)

// atExit runs f when main returns or os.Exit is called, but not on a panic or a signal.
func atExit(f func()) { addExitHook(exitHook{f, true}) }
