package probe

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"
	"github.com/cilium/ebpf/rlimit"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

const (
	mostInFlight = 1 << 16
	ringBytes    = 8 << 20 // 200,000 calls
	readEvery    = 50 * time.Millisecond
)

// A session holds what is in the kernel. All of it belongs to this process's
// descriptors, so the kernel removes the probes however lagwhy ends.
type session struct {
	*Plan
	tables
	ring             *ringbuf.Reader
	entries, returns []io.Closer
	held             []io.Closer
}

// Run probes until the duration is over, ctx ends or the process does.
func (p *Plan) Run(ctx context.Context, options Options) (*Result, error) {
	s := &session{Plan: p}
	defer s.close()
	callers := s.callerNames()
	if err := s.load(); err != nil {
		return nil, explain(err)
	}
	start, tally := time.Now(), newTally(p)
	var monotonic unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &monotonic); err != nil {
		return nil, err
	}
	boot := start.Add(-time.Duration(monotonic.Nano()))
	if options.Attached != nil {
		options.Attached()
	}

	var counted counters
	var elapsed time.Duration
	for running := true; running; {
		select {
		case <-ctx.Done():
		case <-time.After(min(readEvery, options.Duration-elapsed)):
		}
		_, gone := os.Readlink(s.target.binary.Path)
		elapsed = time.Since(start)
		if running = ctx.Err() == nil && gone == nil && elapsed < options.Duration; !running {
			// Calls that are under way may still finish while the returns' probes go.
			closeAll(&s.entries)
			closeAll(&s.returns)
		}
		if gone != nil {
			tally.Warnings = append(tally.Warnings, "the process ended while it was being probed")
		}
		if err := errors.Join(s.drain(tally, boot), s.counters.Lookup(uint32(0), &counted)); err != nil {
			return nil, fmt.Errorf("reading the probes' results: %w", err)
		}
		if options.Counted != nil && running {
			options.Counted(int64(counted.Calls), elapsed)
		}
	}
	return tally.result(int64(counted.Calls), int64(counted.Returns), elapsed, callers), nil
}

func (s *session) load() (err error) {
	_ = rlimit.RemoveMemlock() // needed before Linux 5.11; if it matters, the maps fail below
	for _, m := range []struct {
		to   **ebpf.Map
		spec ebpf.MapSpec
	}{
		{&s.counters, ebpf.MapSpec{Type: ebpf.Array, KeySize: 4, ValueSize: 16, MaxEntries: 1}},
		// Calls that panic are never removed, so the oldest entries must make way.
		{&s.inFlight, ebpf.MapSpec{Type: ebpf.LRUHash, KeySize: 16, ValueSize: 16, MaxEntries: mostInFlight}},
		{&s.finished, ebpf.MapSpec{Type: ebpf.RingBuf, MaxEntries: ringBytes}},
	} {
		if *m.to, err = ebpf.NewMap(&m.spec); err != nil {
			return err
		}
		s.held = append(s.held, *m.to)
	}
	if s.ring, err = ringbuf.NewReader(s.finished); err != nil {
		return err
	}
	s.held = append(s.held, s.ring)
	file, err := link.OpenExecutable(s.target.binary.Path)
	if err != nil {
		return err
	}
	attach := func(to *[]io.Closer, program *ebpf.Program, address uint64) error {
		probe, err := file.Uprobe("lagwhy", program, &link.UprobeOptions{Address: s.target.binary.Offset(address), PID: s.target.PID})
		if err == nil {
			*to = append(*to, probe)
		}
		return err
	}

	// Returns first, so that every call that is counted can be timed.
	leave, err := load(s.leave())
	if err != nil {
		return err
	}
	s.held = append(s.held, leave)
	for _, in := range s.instances {
		for _, address := range in.returns {
			if address == in.entry {
				continue
			}
			if err := attach(&s.returns, leave, address); err != nil {
				return err
			}
		}
	}
	for _, in := range s.instances {
		code := s.enter(in)
		if slices.Contains(in.returns, in.entry) {
			code = append(code, s.leave()...) // an empty function: two probes at one place have no order
		}
		enter, err := load(code)
		if err != nil {
			return err
		}
		s.held = append(s.held, enter)
		if err := attach(&s.entries, enter, in.entry); err != nil {
			return err
		}
	}
	return nil
}

// drain reads the calls that have returned, and stops at those that return meanwhile.
func (s *session) drain(tally *tally, boot time.Time) error {
	const recordSize = 8 + 32
	var record ringbuf.Record
	s.ring.SetDeadline(time.Now())
	for left := s.ring.AvailableBytes() / recordSize; left > 0; {
		// The reader reports a deadline once for each time that it has waited.
		if err := s.ring.ReadInto(&record); errors.Is(err, os.ErrDeadlineExceeded) {
			continue
		} else if err != nil {
			return err
		}
		word := func(i int) uint64 { return binary.NativeEndian.Uint64(record.RawSample[8*i:]) }
		e := event{word(0), word(1), word(2), word(3)}
		tally.add(call{boot.Add(time.Duration(e.Start)), time.Duration(e.End - e.Start), int64(e.Argument), e.Caller})
		left--
	}
	return nil
}

// callerNames notes where the program is mapped, while the process is there to say.
func (s *session) callerNames() func(returnAddress uint64) stack.Frame {
	var mappings []*procfs.ProcMap
	if process, err := procfs.NewProc(s.target.PID); err == nil {
		mappings, _ = process.ProcMaps() // without them, callers go unnamed
	}
	return func(address uint64) stack.Frame {
		for _, m := range mappings {
			if uint64(m.StartAddr) <= address && address < uint64(m.EndAddr) {
				if calls := s.target.binary.Calls(s.target.binary.Address(address-1, uint64(m.StartAddr), uint64(m.Offset))); len(calls) > 0 {
					return calls[0]
				}
			}
		}
		return stack.Frame{}
	}
}

// closeAll works in parallel, because the kernel waits out a grace period for each probe.
func closeAll(closers *[]io.Closer) {
	var group sync.WaitGroup
	for _, c := range *closers {
		group.Go(func() { c.Close() })
	}
	group.Wait()
	*closers = nil
}

func (s *session) close() {
	closeAll(&s.entries)
	closeAll(&s.returns)
	closeAll(&s.held)
}

func explain(err error) error {
	var refused *ebpf.VerifierError
	switch {
	case errors.As(err, &refused) && len(refused.Log) > 0:
		return fmt.Errorf("the kernel refused the probe's program (%w): probe needs Linux 5.8 or later, not in lockdown", err)
	case errors.Is(err, os.ErrPermission):
		return errors.New("probe needs root, or CAP_SYS_ADMIN with CAP_SYS_PTRACE: run lagwhy with sudo, or from a privileged container that shares the service's PID namespace")
	case errors.Is(err, unix.ESRCH):
		return errors.New("the process ended before it could be probed")
	}
	return fmt.Errorf("the probes could not be set (%w): probe needs Linux 5.8 or later with CONFIG_BPF_SYSCALL, CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS", err)
}
