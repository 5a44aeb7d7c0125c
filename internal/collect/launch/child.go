package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/inspect"
)

const (
	// stopLimit is how long a program has to exit by itself, and again after it is asked to.
	stopLimit = 2 * time.Second
	// hurriedLimit takes its place after Ctrl-C.
	hurriedLimit = 500 * time.Millisecond
)

// A child is one run of a program.
type child struct {
	cmd     *exec.Cmd
	started time.Time
	exited  chan struct{} // closed once cmd.ProcessState is set
	output  *output
	pipes   []*os.File // the reading ends
	readers sync.WaitGroup
}

// startChild starts cmd, with the runtime's lines going to log. With
// spareStderr, descriptor 3 is a second way to the program's own output.
func startChild(cmd *exec.Cmd, out *output, log io.Writer, spareStderr bool) (*child, error) {
	c := &child{cmd: cmd, output: out, exited: make(chan struct{})}
	// Pipes of our own keep Wait from waiting for grandchildren.
	for _, stream := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		r, w, err := os.Pipe()
		if err != nil {
			c.closePipes()
			return nil, err
		}
		defer w.Close()
		c.pipes, *stream = append(c.pipes, r), w
		if spareStderr && cmd.ExtraFiles == nil {
			cmd.ExtraFiles = []*os.File{w}
		}
	}
	isolate(cmd)
	started := make(chan error)
	go func() {
		// Linux ties the signal for a dead parent to the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		c.started = time.Now()
		if started <- err; err == nil {
			inspect.AwaitExit(cmd.Process.Pid)
			_ = cmd.Wait() // the outcome is in ProcessState
			close(c.exited)
		}
	}()
	if err := <-started; err != nil {
		c.closePipes()
		return nil, fmt.Errorf("the program cannot be started: %w", err)
	}
	c.readers.Go(func() { _, _ = io.Copy(out, c.pipes[0]) })
	c.readers.Go(func() { out.sift(c.pipes[1], log) })
	return c, nil
}

func (c *child) closePipes() {
	for _, pipe := range c.pipes {
		pipe.Close()
	}
}

// exitsWithin waits for the program to exit, for at most d and until ctx ends.
func (c *child) exitsWithin(ctx context.Context, d time.Duration) {
	select {
	case <-c.exited:
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (c *child) hasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

// stop ends the program and its children, and reads the last of their output.
func (c *child) stop(ctx context.Context) {
	family := familyOf(c.cmd.Process)
	family.terminate()
	c.exitsWithin(context.WithoutCancel(ctx), hurriedLimit)
	c.exitsWithin(ctx, stopLimit-hurriedLimit)
	family.kill()
	<-c.exited
	// A daemon that got away may still hold the pipes.
	timer := time.AfterFunc(stopLimit, c.closePipes)
	defer timer.Stop()
	defer context.AfterFunc(ctx, func() { timer.Reset(hurriedLimit) })()
	c.readers.Wait()
	c.closePipes()
}

// errExited ends a wait for a program that is no longer there.
var errExited = errors.New("exited")

// await polls until ready reports true.
func (c *child) await(ctx context.Context, ready func() bool) error {
	for !ready() {
		select {
		case <-c.exited:
			return errExited
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// death describes how a program that exited by itself did so, and reports whether that was a crash.
// The description holds none of its output, and so may go in a capture.
func (c *child) death() (string, bool) {
	const crashStatus = 2 // the runtime's, for a panic or a fatal error
	state := c.cmd.ProcessState
	crash, _ := c.output.last()
	switch {
	case state.String() == "signal: killed":
		return "was killed (SIGKILL), as the kernel does when memory runs out", true
	case !state.Exited():
		return "was ended by a " + state.String(), true
	case crash != "" && state.ExitCode() == crashStatus:
		return "crashed", true
	}
	return fmt.Sprintf("exited with status %d", state.ExitCode()), false
}
