// Package fleettest gives tests and benchmarks real instances to diagnose.
package fleettest

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

// Dir is the source of a service whose flag -bad makes main.recount hold a lock that /work needs.
func Dir() string {
	return filepath.Join(testenv.Root(), "internal", "app", "fleet", "testdata", "instance")
}

// An Instance is a running build of that service.
type Instance struct {
	Address string // host:port of /work, /metrics and /admin/debug/pprof

	cmd   *exec.Cmd
	stdin io.Closer
}

// Start runs an instance until Stop, or until this process ends. Each trait is a flag, or NAME=value for its environment.
func Start(binary string, traits ...string) (*Instance, error) {
	in := &Instance{cmd: exec.Command(binary)}
	for _, trait := range traits {
		if strings.HasPrefix(trait, "-") {
			in.cmd.Args = append(in.cmd.Args, trait)
		} else {
			in.cmd.Env = append(in.cmd.Environ(), trait)
		}
	}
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

// StartFleet returns the addresses of n instances that run until the test ends. Some have traits, by their index.
func StartFleet(t *testing.T, n int, traits map[int][]string) (addresses []string) {
	binary := testenv.BuildOnce(t, Dir())
	for i := range n {
		in, err := Start(binary, traits[i]...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(in.Stop)
		addresses = append(addresses, in.Address)
	}
	return addresses
}

// Stop ends the instance and waits for it.
func (in *Instance) Stop() {
	in.stdin.Close()
	_ = in.cmd.Wait()
}
