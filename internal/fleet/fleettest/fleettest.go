// Package fleettest gives tests and benchmarks real instances to diagnose.
package fleettest

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"

	"github.com/lagwhy/lagwhy/internal/testenv"
)

// Dir is the source of a service whose flag -bad makes main.recount hold a lock that /work needs.
func Dir() string { return filepath.Join(testenv.Root(), "internal", "fleet", "testdata", "instance") }

// An Instance is a running build of that service.
type Instance struct {
	Address string // host:port of /work, /metrics and /admin/debug/pprof

	cmd   *exec.Cmd
	stdin io.Closer
}

// Start runs an instance until Stop, or until this process ends.
func Start(binary string, bad bool) (*Instance, error) {
	in := &Instance{cmd: exec.Command(binary, fmt.Sprintf("-bad=%t", bad))}
	stdout, err := in.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if in.stdin, err = in.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := in.cmd.Start(); err != nil {
		return nil, err
	}
	if _, err := fmt.Fscanln(stdout, &in.Address); err != nil {
		in.Stop()
		return nil, fmt.Errorf("the instance did not start: %w", err)
	}
	return in, nil
}

// Stop ends the instance and waits for it.
func (in *Instance) Stop() {
	in.stdin.Close()
	_ = in.cmd.Wait()
}
