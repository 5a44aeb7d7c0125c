//go:build !linux

package backends

import "os/exec"

func withoutRoot([]string, ...*exec.Cmd) error { return nil }

func dieWithParent(*exec.Cmd) {}
