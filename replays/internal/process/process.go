// Package process runs the programs of a replay, on Linux, so that none outlives the runner.
package process

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Addresses returns n distinct loopback addresses that are free now.
func Addresses(n int) ([]string, error) {
	var free []string
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		free = append(free, l.Addr().String())
	}
	return free, nil
}

// Command returns a command that is interrupted when ctx or the runner ends, and killed if it ignores that.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGINT}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Output runs cmd and returns its standard output. An error ends with the last of its standard error.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var log tail
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, &log)
	}
	return out, nil
}

// A Server is a running program.
type Server struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts cmd, which must come from Command, and returns once address accepts connections.
func Start(cmd *exec.Cmd, address string) (*Server, error) {
	return StartUntil(cmd, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// StartUntil is Start for a program that is not ready until ready returns nil. It waits a minute at most.
func StartUntil(cmd *exec.Cmd, ready func() error) (*Server, error) {
	var log tail
	cmd.Stdout, cmd.Stderr = &log, &log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &Server{cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(s.exited)
	}()
	for limit := time.After(time.Minute); ; {
		err := ready()
		if err == nil {
			return s, nil
		}
		select {
		case <-s.exited:
			return nil, fmt.Errorf("%s ended before it was ready:\n%s", filepath.Base(cmd.Path), &log)
		case <-limit:
			s.Stop()
			return nil, fmt.Errorf("%s is not ready after a minute: %w\n%s", filepath.Base(cmd.Path), err, &log)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Stop interrupts the program, kills it if it is still there after 10 s, and waits for it.
func (s *Server) Stop() {
	_ = s.cmd.Process.Signal(os.Interrupt)
	select {
	case <-s.exited:
	case <-time.After(10 * time.Second):
		_ = s.cmd.Process.Kill()
		<-s.exited
	}
}

// CPU returns the processor time that the program has used, in the kernel's steps of 10 ms.
func (s *Server) CPU() (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	var user, system time.Duration
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	return (user + system) * 10 * time.Millisecond, err
}

// A tail keeps the last 2 KB written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-2048):]
	return len(p), nil
}

func (t *tail) String() string { return strings.TrimSpace(string(t.kept)) }
