//go:build lagwhy_run && !go1.23

// Code generated from agent/run_exit_old.go. DO NOT EDIT.

package agent

import _ "unsafe" // for go:linkname

//go:linkname addExitHook runtime.addExitHook
func addExitHook(run func(), onFailure bool)

func atExit(f func()) { addExitHook(f, true) }
