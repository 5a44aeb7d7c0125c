package inspect

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/program"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
)

// longPause is the estimate from which the user is told of it, and given a moment to object.
const longPause, moment = 500 * time.Millisecond, 2 * time.Second

// Take stops a running process, copies it, and lets it go. The caller closes the copy.
func Take(ctx context.Context, pid int, options Options) (*Copy, error) {
	p, err := image.OpenProcess(pid)
	if err != nil {
		return nil, err
	}
	// The link leads to the very file that is running, even if it was replaced or is in a container.
	path := p.Path("exe")
	name, _ := os.Readlink(path) // an unreadable link fails to open below
	name = filepath.Base(strings.TrimSuffix(name, " (deleted)"))
	files := binaries{free: cmp.Or(options.freeMemory, image.FreeMemory())}
	c := &Copy{options: options, pid: p.PID, name: name, started: startTime(p.PID), release: func() { files.close(); p.Close() }}

	err = guard(func() error {
		binary, err := files.find(p, path, options.Binary)
		if errors.Is(err, program.ErrNotGo) && options.Binary == "" {
			return fmt.Errorf("it runs %s, which is not a Go program%s", name, goChild(p.PID))
		} else if err != nil {
			return err
		}
		located, err := snapshot.Locate(binary, p)
		if err == nil {
			c.snapshot, c.pause, err = stopAndCopy(ctx, p, located, name, options)
		}
		return err
	})
	if c.taken = time.Now(); err != nil {
		c.Close()
		return nil, fmt.Errorf("cannot inspect process %d: %w", p.PID, err)
	}
	options.Progress.Step("Stopped %s for %s to copy %s. It is running again", name, units.Duration(c.pause), units.Bytes(float64(c.snapshot.Copied)))
	return c, nil
}

// AwaitExit returns when lagwhy's child has ended, and leaves it to be waited
// for. Call it before exec.Cmd.Wait for a child that may be inspected: Linux tells
// a parent of the stop, and Wait would take that for the end.
func AwaitExit(pid int) { image.AwaitExit(pid) }

func stopAndCopy(ctx context.Context, p *image.Process, located *snapshot.Runtime, name string, options Options) (*snapshot.Snapshot, time.Duration, error) {
	limit := cmp.Or(options.MaxPause, DefaultMaxPause)
	estimate, err := prepare(p, located, options)
	if err != nil {
		return nil, 0, fmt.Errorf("%w. It was not stopped", err)
	} else if estimate > limit {
		return nil, 0, fmt.Errorf("it would stand still for about %s, and --max-pause is %s: raise that to go ahead. It was not stopped",
			units.Duration(estimate), units.Duration(limit))
	}
	if estimate >= longPause {
		options.Progress.Step("In %s, %s will stand still for about %s, and at most %s. Ctrl-C cancels", units.Duration(moment), name, units.Duration(estimate), units.Duration(limit))
		select {
		case <-time.After(moment):
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return nil, 0, errors.New("interrupted. It was not stopped")
	}

	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // lagwhy's own collector would lengthen the pause
	var s *snapshot.Snapshot
	pause, err := p.Hold(ctx, limit, func() error {
		return guard(func() (err error) {
			s, err = located.Take()
			return err
		})
	})
	switch {
	case errors.Is(err, image.ErrTooLong):
		err = fmt.Errorf("the copy was not complete after %s, so it was let go: raise --max-pause", units.Duration(pause))
	case err != nil && ctx.Err() != nil:
		err = errors.New("interrupted. It is running again")
	}
	return s, pause, err
}

// prepare makes room for the copy, and estimates the pause by rehearsing on the running process.
func prepare(p *image.Process, located *snapshot.Runtime, options Options) (time.Duration, error) {
	p.Forget()
	start := time.Now()
	survey, err := located.Survey()
	if err != nil { // the runtime may have moved its list of spans just then
		p.Forget()
		if survey, err = located.Survey(); err != nil {
			return 0, err
		}
	}
	const perGoroutine = 2 * time.Microsecond
	estimate := time.Since(start) + time.Duration(survey.Goroutines)*perGoroutine

	// Bitmaps of words and of objects, the spans and their records, the goroutines, and the tree of paths.
	working := survey.Bytes/16 + survey.Objects/2 + uint64(survey.Spans)*400 + uint64(survey.Goroutines)*2000 + 32<<20
	scratch := cmp.Or(options.Scratch, DefaultScratch)
	onDisk, err := p.Reserve(survey.Bytes, working, cmp.Or(options.freeMemory, image.FreeMemory()), scratch)
	if err != nil {
		return 0, err
	} else if onDisk {
		options.Progress.Step("Memory is short, so the copy goes to a file without a name in %s", scratch)
	}
	estimate += p.Rehearse(survey.Ranges)
	p.Forget()
	touch(survey.Spans*400 + survey.Goroutines*400)
	return estimate, nil
}

// touch leaves size bytes of lagwhy's heap free but in memory, so that allocating them during the pause takes no page faults.
func touch(size int) {
	runtime.GC()
	spare := make([]byte, size)
	for i := 0; i < size; i += os.Getpagesize() {
		spare[i] = 1
	}
	runtime.KeepAlive(spare)
	runtime.GC()
}

// goChild suggests the Go program that a shell or an init has started.
func goChild(pid int) string {
	all, _ := procfs.AllProcs() // it is only a hint
	for _, child := range all {
		if stat, err := child.Stat(); err == nil && stat.PPID == pid && child.PID != os.Getpid() {
			if _, err := buildinfo.ReadFile(fmt.Sprintf("/proc/%d/exe", child.PID)); err == nil {
				return fmt.Sprintf(". Its child is: lagwhy inspect %d", child.PID)
			}
		}
	}
	return ": give the ID of one that is"
}

func startTime(pid int) time.Time {
	if process, err := procfs.NewProc(pid); err == nil {
		if stat, err := process.Stat(); err == nil {
			if seconds, err := stat.StartTime(); err == nil {
				return time.UnixMilli(int64(seconds * 1000))
			}
		}
	}
	return time.Time{}
}
