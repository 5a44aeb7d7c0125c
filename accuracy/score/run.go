package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backends"
	"github.com/lagwhy/lagwhy/accuracy/internal/gobuild"
)

// A launch says how one trial's service is started, and how load is put on it.
type launch struct {
	dir, modfile   string
	address, pprof string
	args, env      []string // the service's
	load           []string // lagwhy's flags, beside the URL
	url            string   // empty where load names a file of targets
}

func (s *scorer) plan(t trial) (l launch, err error) {
	l = launch{dir: cmp.Or(t.Dir, t.Name), modfile: "-modfile=" + cmp.Or(t.Modfile, "go.mod")}
	if l.address, err = backends.FreeAddress(); err != nil {
		return l, err
	}
	l.args = slices.Concat([]string{"-addr", l.address}, t.Args)
	l.load = slices.Concat([]string{"--duration", s.duration.String()}, t.Load) // a case of few requests has a longer one
	if l.pprof = l.address; !t.isApp() {
		l.url = "http://" + l.address + "/work"
		return l, nil
	}

	for l.pprof == l.address {
		if l.pprof, err = backends.FreeAddress(); err != nil {
			return l, err
		}
	}
	targets, err := t.targets(l.address)
	if err != nil {
		return l, err
	}
	file := filepath.Join(s.scratch, "targets.txt")
	l.args, l.env, l.load = append(l.args, "-pprof", l.pprof), s.backends.Env(t.Far), append(l.load, "--targets", file)
	return l, os.WriteFile(file, []byte(targets), 0o600)
}

// putLoadOn runs the trial's service under load, and returns lagwhy's report of it.
func (s *scorer) putLoadOn(ctx context.Context, t trial, capture string) (*report, error) {
	l, err := s.plan(t)
	if err != nil {
		return nil, err
	}
	flags := append([]string{"-o", capture}, l.load...)
	if l.url != "" {
		flags = append(flags, "--load", l.url)
	}
	if s.underRun {
		command := []string{"./" + l.dir, "--build-flag=-trimpath", "--build-flag=" + l.modfile, "--wait-for", l.address}
		return s.ask(ctx, l.env, "run", slices.Concat(command, flags, []string{"--"}, l.args)...)
	}

	stop, err := s.start(ctx, l)
	if err != nil {
		return nil, err
	}
	defer stop()
	if s.measure {
		return s.ask(ctx, nil, "load", append(l.load, strings.Fields(l.url)...)...)
	}
	return s.ask(ctx, nil, "diagnose", append(flags, l.pprof)...)
}

// start builds the service, and returns once it listens.
func (s *scorer) start(ctx context.Context, l launch) (stop func(), _ error) {
	binary := filepath.Join(s.scratch, filepath.Base(l.dir)+".exe") // Windows needs the suffix
	if s.built != l.dir+l.modfile {
		if err := gobuild.Program(ctx, l.dir, binary, l.modfile); err != nil {
			return nil, err
		}
		s.built = l.dir + l.modfile
	}
	service := exec.Command(binary, l.args...)
	service.Env = append(os.Environ(), l.env...)
	var messages strings.Builder
	service.Stderr, service.WaitDelay = &messages, time.Second
	if err := service.Start(); err != nil {
		return nil, err
	}
	starting, exited := context.WithTimeout(ctx, time.Minute)
	done := make(chan struct{})
	go func() {
		_ = service.Wait()
		exited()
		close(done)
	}()
	stop = func() {
		_ = service.Process.Kill()
		<-done
	}
	if !listens(starting, l.pprof) || !listens(starting, l.address) {
		stop()
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("the service did not come to listen\n%s", &messages))
	}
	return stop, nil
}

func listens(ctx context.Context, address string) bool {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return true
		}
	}
	return false
}

// ask runs one of lagwhy's commands, with more variables, and returns its report.
func (s *scorer) ask(ctx context.Context, env []string, name string, args ...string) (*report, error) {
	ctx, cancel := context.WithTimeout(ctx, s.duration+10*time.Minute) // run may have to compile
	defer cancel()
	var messages strings.Builder
	command := exec.CommandContext(ctx, s.lagwhy, append([]string{name, "--format", "json"}, args...)...)
	command.Env, command.Stderr = append(os.Environ(), env...), &messages
	// Asked to stop, lagwhy stops the program that it runs too.
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(os.Interrupt) }, 10*time.Second
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("lagwhy %s: %w\n%s", name, err, &messages)
	}
	r := new(report)
	if err := json.Unmarshal(output, r); err != nil {
		return nil, fmt.Errorf("reading lagwhy's report: %w", err)
	}
	if r.Load == nil {
		return nil, errors.New("lagwhy's report has no load")
	}
	return r, nil
}
