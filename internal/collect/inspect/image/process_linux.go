package image

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	pageSize = 4 << 10 // the unit of Read's cache
	// readAhead is the pages that one miss fetches. The runtime allocates its records 16 kB at a time.
	readAhead = 4
	// maxRead is more than any record or table of the runtime's: the list of spans of a 256 GB heap.
	maxRead = 256 << 20
	// A batch is one system call of Copy, short enough to keep to a deadline.
	batchRanges, batchBytes = 1024, 4 << 20
)

// A Process is a running process. Nothing here writes to it.
//
// Read remembers what it has read until Forget or the next Hold. So whatever was
// read during a Hold stays as it was then, and any other memory is as it is now.
type Process struct {
	PID int

	entry   uint64
	pages   map[uint64][]byte // nil for one that cannot be read
	threads []Thread
	now     int64
	room    *room
	late    atomic.Bool // the Hold must end, so every read fails
}

// OpenProcess checks that the process can be read. It does not stop it.
func OpenProcess(pid int) (*Process, error) {
	p := &Process{PID: pid, pages: map[uint64][]byte{}}
	status := p.status()
	switch leader, _ := strconv.Atoi(status["Tgid"]); {
	case leader == 0:
		return nil, fmt.Errorf("there is no process %d: pgrep NAME finds one. For a container, give the ID that lagwhy's side sees", pid)
	case leader == os.Getpid():
		return nil, errors.New("lagwhy cannot inspect itself: give another process's ID")
	case strings.HasPrefix(status["State"], "Z"):
		return nil, fmt.Errorf("process %d has ended, and its memory is gone: with GOTRACEBACK=crash, the next would leave a core", pid)
	case status["VmSize"] == "":
		return nil, fmt.Errorf("process %d is part of the kernel, not a Go program", pid)
	default:
		p.PID = leader
	}
	auxv, err := os.ReadFile(p.Path("auxv"))
	if err != nil {
		return nil, p.refused(err)
	}
	p.entry = entryOf(auxv)
	if _, err := p.readInto(make([]byte, 1), []unix.RemoteIovec{{Base: uintptr(p.entry), Len: 1}}); err != nil && !errors.Is(err, unix.EFAULT) {
		return nil, p.refused(err)
	}
	return p, nil
}

// Close releases the copy.
func (p *Process) Close() error { return p.room.close() }

// Path returns the path of one of the process's files under /proc.
func (p *Process) Path(name string) string { return fmt.Sprintf("/proc/%d/%s", p.PID, name) }

func (p *Process) status() map[string]string { return readStatus(p.Path("status")) }

func readStatus(path string) map[string]string {
	text, _ := os.ReadFile(path) // a process that has gone has no fields
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, ":")
		fields[name] = strings.TrimSpace(value)
	}
	return fields
}

// refused explains why the kernel would not let lagwhy at the process.
func (p *Process) refused(err error) error {
	switch tracer := p.status()["TracerPid"]; {
	case tracer == "" || errors.Is(err, unix.ESRCH):
		return fmt.Errorf("process %d has ended", p.PID)
	case tracer != "0":
		return fmt.Errorf("process %d is being traced by process %s, and can have only one tracer: detach that first", p.PID, tracer)
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("not allowed to read process %d: run lagwhy with sudo, or in a container add the capability SYS_PTRACE", p.PID)
	}
	return fmt.Errorf("cannot read process %d: %w", p.PID, err)
}

func (p *Process) readInto(buffer []byte, from []unix.RemoteIovec) (int, error) {
	to := unix.Iovec{Base: &buffer[0]}
	to.SetLen(len(buffer))
	return unix.ProcessVMReadv(p.PID, []unix.Iovec{to}, from, 0)
}

// Read implements Image.
func (p *Process) Read(address, size uint64) []byte {
	if size > maxRead || address+size < address || p.late.Load() {
		return nil
	}
	if size > 16*pageSize { // a table, which its reader keeps
		data := make([]byte, size)
		if n, _ := p.readInto(data, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}); n != len(data) {
			return nil
		}
		return data
	}
	var joined []byte
	for {
		page := p.page(address &^ (pageSize - 1))
		if page == nil {
			return nil
		}
		data := page[address%pageSize:]
		if uint64(len(data)) >= size && joined == nil {
			return data[:size]
		} else if uint64(len(data)) >= size {
			return append(joined, data[:size]...)
		}
		joined, address, size = append(joined, data...), address+uint64(len(data)), size-uint64(len(data))
	}
}

// Forget makes Read start afresh.
func (p *Process) Forget() { clear(p.pages) }

func (p *Process) page(start uint64) []byte {
	if page, known := p.pages[start]; known {
		return page
	}
	// A read stops at the first range that fails, so each page is one.
	var from []unix.RemoteIovec
	for at := start; len(from) < readAhead; at += pageSize {
		if _, known := p.pages[at]; known {
			break
		}
		from = append(from, unix.RemoteIovec{Base: uintptr(at), Len: pageSize})
	}
	data := make([]byte, len(from)*pageSize)
	n, _ := p.readInto(data, from)
	p.pages[start] = nil
	for at := 0; at+pageSize <= n; at += pageSize {
		p.pages[start+uint64(at)] = data[at:][:pageSize]
	}
	return p.pages[start]
}

// Copy implements Image. It fills the room that Reserve made, over any earlier copy.
func (p *Process) Copy(ranges []Range) ([][]byte, error) {
	copies, used := make([][]byte, len(ranges)), uint64(0)
	for i, r := range ranges {
		if r.Size > uint64(len(p.room.data))-used {
			return nil, errors.New("the heap outgrew the room that was made for its copy: try again")
		}
		copies[i] = p.room.data[used:][:r.Size:r.Size]
		used += r.Size
	}

	var workers errgroup.Group
	workers.SetLimit(min(runtime.GOMAXPROCS(0), 8)) // the process is not using the processors
	var from []unix.RemoteIovec
	done, size := 0, 0
	flush := func() {
		to, batch := p.room.data[done:][:size], from
		workers.Go(func() error { return p.copyBatch(to, batch) })
		from, done, size = nil, done+size, 0
	}
	for _, r := range ranges {
		for start, left := uintptr(r.Start), int(r.Size); left > 0; {
			n := min(left, batchBytes-size)
			if last := len(from) - 1; last >= 0 && from[last].Base+uintptr(from[last].Len) == start {
				from[last].Len += n
			} else {
				from = append(from, unix.RemoteIovec{Base: start, Len: n})
			}
			if start, left, size = start+uintptr(n), left-n, size+n; size == batchBytes || len(from) == batchRanges {
				flush()
			}
		}
	}
	if size > 0 {
		flush()
	}
	return copies, workers.Wait()
}

func (p *Process) copyBatch(to []byte, from []unix.RemoteIovec) error {
	if p.late.Load() {
		return ErrTooLong
	}
	n, err := p.readInto(to, from)
	if err == nil && n < len(to) {
		err = unix.EFAULT
	}
	if err != nil {
		return fmt.Errorf("cannot copy process %d: %w", p.PID, err)
	}
	return nil
}

// Rehearse estimates how long Copy will take, by copying a sample of the ranges from the running process.
func (p *Process) Rehearse(ranges []Range) time.Duration {
	const sampleBytes, runs = 32 << 20, 16
	var sample []Range
	var total, sampled uint64
	for _, r := range ranges {
		total += r.Size
	}
	var passed uint64
	for _, r := range ranges {
		// Runs of neighbours, spread over the heap, are as scattered as the whole.
		passed += r.Size
		if due := min((passed*runs/max(total, 1)+1)*(sampleBytes/runs), sampleBytes); sampled < due {
			r.Size = min(r.Size, due-sampled)
			sample, sampled = append(sample, r), sampled+r.Size
		}
	}
	// The least of two is the one that the running process disturbed less.
	took := time.Duration(1<<63 - 1)
	for range 2 {
		start := time.Now()
		_, _ = p.Copy(sample) // the real copy reports any failure
		took = min(took, time.Since(start))
	}
	return time.Duration(float64(took) * float64(total) / float64(max(sampled, 1)))
}

// Threads implements Image, as of the last Hold.
func (p *Process) Threads() []Thread { return p.threads }

// Entry implements Image.
func (p *Process) Entry() uint64 { return p.entry }

// Now implements Image, as of the last Hold.
func (p *Process) Now() int64 { return p.now }

// clock reads the monotonic clock as the process sees it from its time namespace.
func (p *Process) clock() int64 {
	offset := func(path string) int64 {
		var seconds, nanoseconds int64
		text, _ := os.ReadFile(path) // a kernel without the file has no offsets
		_, _ = fmt.Sscanf(string(text), "monotonic %d %d", &seconds, &nanoseconds)
		return seconds*1e9 + nanoseconds
	}
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // it cannot fail for this clock
	return now.Nano() - offset("/proc/self/timens_offsets") + offset(p.Path("timens_offsets"))
}
