package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// goBuild compiles pkg as the module in dir sees it.
func goBuild(ctx context.Context, dir, pkg, binary string, flags ...string) error {
	command := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-o", binary}, flags, []string{pkg})...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return nil
}

// diagnose starts the trial's service and has lagwhy diagnose it under load.
func (s *scorer) diagnose(ctx context.Context, t trial, capture string) ([]finding, error) {
	binary := filepath.Join(s.scratch, t.Name+".exe") // Windows needs the suffix
	if err := goBuild(ctx, ".", "./"+t.Name, binary, "-trimpath", "-modfile="+cmp.Or(t.Modfile, "go.mod")); err != nil {
		return nil, err
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	service := exec.Command(binary, append([]string{"-addr", address}, t.Args...)...)
	if err := service.Start(); err != nil {
		return nil, err
	}
	defer func() {
		_ = service.Process.Kill()
		_ = service.Wait()
	}()
	if err := awaitListener(ctx, address); err != nil {
		return nil, err
	}
	url := "http://" + address
	return s.problems(ctx, slices.Concat([]string{"diagnose", url, "--load", url + "/work"}, t.Load,
		[]string{"--duration", s.duration.String(), "-o", capture})...)
}

// problems runs lagwhy and returns the problems in its report.
func (s *scorer) problems(ctx context.Context, args ...string) ([]finding, error) {
	ctx, cancel := context.WithTimeout(ctx, s.duration+2*time.Minute)
	defer cancel()
	var messages strings.Builder
	command := exec.CommandContext(ctx, s.lagwhy, append(args, "--format", "json")...)
	command.Stderr = &messages
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("lagwhy %s: %w\n%s", args[0], err, &messages)
	}
	var report struct{ Findings []finding }
	if err := json.Unmarshal(output, &report); err != nil {
		return nil, fmt.Errorf("reading lagwhy's report: %w", err)
	}
	return slices.DeleteFunc(report.Findings, func(f finding) bool { return f.Severity != "problem" }), nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func awaitListener(ctx context.Context, address string) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return errors.New("the service did not listen within a minute")
}
