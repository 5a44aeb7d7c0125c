package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/executable/builds"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/inspect"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// runtimeLogging goes before the user's own GODEBUG, in which a later setting wins.
const runtimeLogging = "gctrace=1,schedtrace=250,memprofilerate=131072"

// A run is a program from its start to its end.
type run struct {
	*Program
	Options
	window collect.Options
	child  *child
	ending atomic.Bool // by itself
	ranOn  bool        // it was left to finish after the window

	heapBefore *inspect.Copy   // nil if none was taken
	idleAt     *inspect.Result // of a program that seemed to hang
	deadlocked bool            // it was stopped because it could never finish
}

// errSilent is the cause when a program is not up within the time allowed.
var errSilent = errors.New("silent")

// Window starts the program, collects from it, and stops it and its children.
// window.Target may say where a built binary serves its profiles. A program that
// crashes or never listens gives an error beside a capture of what there was.
func (p *Program) Window(ctx context.Context, options Options, window collect.Options) (*capture.Capture, error) {
	r := &run{Program: p, Options: options, window: window}
	if err := r.checkStart(ctx); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(p.scratch, "runtime.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if err := r.start(log); err != nil {
		return nil, err
	}

	c, err := r.collect(ctx)
	r.addHolders(ctx, c)
	if r.ending.Load() {
		r.child.exitsWithin(ctx, stopLimit)
	} else if err == nil && r.LetFinish {
		r.letFinish(ctx)
	}
	r.inspectIfHung(ctx, c, err)
	endedItself := r.child.hasExited()
	r.child.stop(ctx)
	if ctx.Err() != nil && (c == nil || c.Start.IsZero()) {
		if c != nil {
			c.Close()
		}
		return nil, collect.ErrInterrupted
	}
	if c == nil {
		c = capture.New(capture.Manifest{Command: window.Command})
	}
	r.describe(c, log)
	if p.hasAgent() {
		if err := builds.Keep(p.Binary); err != nil {
			window.Progress.Step("Warning: %v", err)
		}
	}
	if endedItself {
		err = r.explainExit(c)
	} else {
		err = r.explainStop(ctx, c, err)
	}
	if len(c.Parts) == 0 {
		return nil, errors.Join(cmp.Or(err, fmt.Errorf("%s left no evidence: give its package in place of the binary", p.Name)), c.Close())
	}
	return c, err
}

// letFinish waits for a batch program, whose output would be cut if it were stopped.
func (r *run) letFinish(ctx context.Context) {
	if r.isService() || ctx.Err() != nil || r.child.hasExited() || hasPort(r.child.cmd.Process.Pid) {
		return
	}
	r.ranOn = true
	r.window.Progress.Step("The recording is over, and %s is still running: waiting for it to finish. Ctrl-C stops it", r.Name)
	r.awaitEnd(ctx)
}

// isService reports whether the window waits for the program to come up.
func (r *run) isService() bool { return r.Ready != nil || r.window.Load != nil }

func (r *run) checkStart(ctx context.Context) error {
	if r.Ready != nil && r.Ready.answers(ctx) {
		return fmt.Errorf("something already answers at %s, before %s has started: stop it; if it is a proxy in front of the program, give the program's own address with --wait-for", r.Ready, r.Name)
	}
	if r.isService() && r.Ready == nil && runtime.GOOS != "linux" {
		return errors.New("on this system run cannot tell when the program is listening: add --wait-for HOST:PORT")
	}
	if r.window.Target != nil && r.hasAgent() {
		return errors.New("--target is for a built binary: a program that run builds needs no pprof endpoint")
	}
	if r.window.Target != nil && r.window.Target.Check(ctx) == nil {
		return fmt.Errorf("%s already serves profiles, before %s has started: stop that process, or use lagwhy diagnose on it", r.window.Target, r.Name)
	}
	return nil
}

func (r *run) socket() string { return filepath.Join(r.scratch, "agent.sock") }

func (r *run) start(log io.Writer) (err error) {
	cmd := exec.Command(r.Binary, r.Args...)
	cmd.Stdin = r.Stdin
	godebug := os.Getenv("GODEBUG")
	cmd.Env = append(os.Environ(), "GODEBUG="+strings.TrimSuffix(runtimeLogging+","+godebug, ","))
	spareStderr := r.hasAgent() && runtime.GOOS != "windows"
	if r.hasAgent() {
		cmd.Env = append(cmd.Env, "LAGWHY_RUN_SOCKET="+r.socket(), "LAGWHY_RUN_GODEBUG="+godebug)
	}
	if spareStderr {
		cmd.Env = append(cmd.Env, "LAGWHY_RUN_STDERR=3")
	}
	r.child, err = startChild(cmd, &output{to: r.Output, progress: r.window.Progress}, log, spareStderr)
	return err
}

func (r *run) collect(ctx context.Context) (*capture.Capture, error) {
	window := r.window
	window.PID, window.Exited, window.ForceGC = r.child.cmd.Process.Pid, r.child.exited, true
	window.Ending = func() { r.ending.Store(true) }
	var err error
	if r.hasAgent() {
		err = r.reachAgent(ctx, &window.Subject)
	} else {
		window.Target, err = r.reachBinary(ctx)
	}
	if err != nil {
		return nil, err
	}
	return collect.Window(ctx, window)
}

// reachAgent waits for the agent, which holds the program back until it is told to resume.
func (r *run) reachAgent(ctx context.Context, subject *collect.Subject) error {
	target, err := collect.NewTarget("unix:"+r.socket(), collect.Access{})
	if err != nil {
		return err
	}
	resume := func() {
		// If this fails the program has gone, which the collection notices.
		if response, err := target.Request(ctx, http.MethodPost, "../lagwhy/resume"); err == nil {
			response.Body.Close()
		}
	}
	subject.Target = target
	if r.isService() {
		subject.Ready = func(ctx context.Context) error {
			resume()
			return r.awaitService(ctx)
		}
	} else {
		subject.Release = resume
	}
	return r.await(ctx, func(ctx context.Context) bool { return target.Check(ctx) == nil })
}

// reachBinary waits for a built binary to come up, and returns its pprof endpoints if it has any.
func (r *run) reachBinary(ctx context.Context) (*collect.Target, error) {
	if r.isService() {
		if err := r.awaitService(ctx); err != nil {
			return nil, err
		}
	}
	if target := r.window.Target; target != nil {
		var why error
		if err := r.await(ctx, func(ctx context.Context) bool {
			err := target.Check(ctx)
			if ctx.Err() == nil {
				why = err
			}
			return err == nil
		}); err != nil {
			return nil, cmp.Or(why, err)
		}
		return target, nil
	}
	// The port for profiles may open a moment after the one for work.
	search, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var found *collect.Target
	tried := map[netip.AddrPort]bool{}
	_ = r.child.await(search, func() bool {
		addresses, _ := collect.Listening(r.child.cmd.Process.Pid)
		for _, address := range addresses {
			if found == nil && !tried[address] {
				tried[address], found = true, profilesAt(search, address)
			}
		}
		return found != nil
	})
	return found, nil
}

func profilesAt(ctx context.Context, address netip.AddrPort) *collect.Target {
	const limit = 500 * time.Millisecond // the port may speak some other protocol
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	name := address.String()
	if address.Addr().IsUnspecified() {
		name = fmt.Sprintf("localhost:%d", address.Port())
	}
	if target, err := collect.NewTarget(name, collect.Access{}); err == nil && target.Check(ctx) == nil {
		return target
	}
	return nil
}

func (r *run) awaitService(ctx context.Context) error {
	err := r.await(ctx, r.listens)
	if err == nil {
		r.copyHeap(ctx)
	}
	return err
}

func (r *run) listens(ctx context.Context) bool {
	if r.Ready != nil {
		return r.Ready.answers(ctx)
	}
	addresses, _ := collect.Listening(r.child.cmd.Process.Pid)
	return len(addresses) > 0
}

func (r *run) await(ctx context.Context, ready func(context.Context) bool) error {
	ctx, cancel := context.WithDeadlineCause(ctx, r.child.started.Add(r.StartTimeout), errSilent)
	defer cancel()
	r.window.Progress.Status("Waiting for %s to come up", r.Name)
	defer r.window.Progress.Clear()
	return r.child.await(ctx, func() bool { return ready(ctx) })
}

// describe adds what only the launch knows.
func (r *run) describe(c *capture.Capture, log *os.File) {
	if c.Process.GoVersion == "" {
		c.Process, _ = collect.DescribeProgram(r.Binary, r.child.cmd.Env) // it was read, or built, a moment ago
	}
	// A program built from files has its own module among its dependencies, and a copy of a download knows no version.
	if c.Process.Main.Path == "" || r.module.Version != "" {
		c.Process.Main = r.module
		c.Process.Deps = slices.DeleteFunc(c.Process.Deps, func(m stack.Module) bool { return m.Path == r.module.Path })
	}
	if r.unlabelled.What != "" && len(c.Of(capture.Trace)) > 0 {
		c.Missing = append(c.Missing, r.unlabelled)
	}
	c.Name, c.Process.Started = r.Name, r.child.started
	if _, err := c.Spool(capture.Part{Name: "runtime.log", Kind: capture.RuntimeLog}, io.NewSectionReader(log, 0, 1<<62)); err != nil {
		c.Warn("the runtime's log could not be saved: %v", err)
	}
	switch {
	case r.hasAgent():
		c.Target = "" // the socket is gone
	case c.Target == "":
		c.Missing = append(c.Missing, capture.Missing{
			What: "the execution trace and all profiles",
			How:  "no pprof endpoint was found in the binary: give run its package, or say where they are with --target",
		})
		c.FallShort(capture.EvidenceMissing, "%s serves no profiles: give run its package, or say where they are with --target", r.Name)
		if !r.isService() {
			c.Start = r.child.started // the log is all there is, and it covers the search too
			c.End = cmp.Or(c.End, time.Now())
		}
	}
}

// explainExit judges a program that ended by itself.
func (r *run) explainExit(c *capture.Capture) error {
	how, crashed := r.child.death()
	if !crashed && !r.isService() {
		if r.ranOn {
			c.Warn("only the first %s of %s were recorded: raise --duration to see it to its end", units.Duration(c.End.Sub(c.Start)), r.Name)
		}
		if !r.child.cmd.ProcessState.Success() {
			c.Warn("%s %s", r.Name, how)
			c.FallShort(capture.TargetEnded, "%s %s: see its output", r.Name, how)
		}
		return nil
	}
	when := "before the measured window began"
	if r.ranOn {
		when = "after the window"
	} else if !c.Start.IsZero() {
		when = units.Duration(c.End.Sub(c.Start)) + " into the window"
	}
	c.Warn("%s %s %s: this is what was collected until then", r.Name, how, when)
	c.FallShort(capture.TargetEnded, "%s %s %s", r.Name, how, when)
	crash, last := r.child.output.last()
	if crashed && crash != "" {
		c.Add(capture.Part{Name: "crash.txt", Kind: capture.Dump}, r.child.output.dump)
		when += ": " + crash
	}
	return fmt.Errorf("%s %s %s\n%s", r.Name, how, when, last)
}

// explainStop judges a program that had to be stopped.
func (r *run) explainStop(ctx context.Context, c *capture.Capture, err error) error {
	switch {
	case errors.Is(err, errSilent):
		what := "did not listen on any port"
		if r.Ready != nil {
			what = "did not answer at " + r.Ready.String()
		}
		what = fmt.Sprintf("%s %s within %s", r.Name, what, units.Duration(r.StartTimeout))
		if c.FallShort(capture.EvidenceMissing, "%s", what); len(c.Of(capture.Goroutine)) > 0 && r.idleAt == nil {
			c.Warn("%s: to see where it was stuck, run lagwhy top --profile goroutine --cum --lines on the capture", what)
		} else {
			c.Warn("%s", what)
		}
		_, last := r.child.output.last()
		return fmt.Errorf("%s: check the address and its arguments, or raise --start-timeout\n%s", what, last)
	case r.deadlocked:
		return fmt.Errorf("%s could never have finished, and was stopped", r.Name)
	case r.ranOn:
		c.Warn("%s was interrupted after the window, before it had finished", r.Name)
	case err == nil && ctx.Err() == nil && !r.isService():
		c.Warn("%s was still running after %s, and was stopped: raise --duration to see it to its end, or add --load if it is a service",
			r.Name, units.Duration(c.End.Sub(c.Start)))
	}
	return err
}
