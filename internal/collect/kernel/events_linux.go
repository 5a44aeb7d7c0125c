package kernel

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

const (
	// period is not a round one, so that samples do not keep step with timers.
	period = time.Second / 499
	// ringBytes is what the kernel lets any user lock for each processor.
	ringBytes = 512 << 10
	readEvery = 50 * time.Millisecond
)

// A sampler has an event for each thread on each processor, which new threads
// inherit. The kernel maps an inherited event only if it is tied to a processor.
type sampler struct {
	pid      int
	events   []int
	rings    map[int]*ring     // by processor
	openedOn map[uint64]uint32 // the thread, by the event's ID
	// sampledBy keeps a thread from counting twice, if it both inherited an event and was given its own.
	sampledBy map[uint32]uint32

	chains map[string]int64 // samples, by their addresses as the kernel wrote them
	lost   uint64
}

// Profile samples a process until ctx ends. The clock is the kernel's own, since virtual machines seldom have hardware counters.
func Profile(ctx context.Context, pid int) (*profile.Profile, error) {
	s := &sampler{pid: pid, rings: map[int]*ring{}, openedOn: map[uint64]uint32{}, sampledBy: map[uint32]uint32{}, chains: map[string]int64{}}
	defer s.close()
	names := newNames(pid)
	defer names.close()
	start := time.Now()
	if err := s.open(); err != nil {
		return nil, explain(err)
	}
	tick := time.NewTicker(readEvery)
	defer tick.Stop()
	for n := 1; ctx.Err() == nil; n++ {
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
		for _, r := range s.rings {
			r.drain(s.record)
		}
		if n%20 == 0 {
			names.readMappings() // for libraries that are loaded late, while the process is still there
		}
	}
	length := time.Since(start)
	s.close()
	names.readMappings()
	p := names.profile(s.chains)
	p.Time, p.Duration = start, length
	if s.lost > 0 {
		p.Warnings = append(p.Warnings, units.Plural(s.lost, "sample")+" came faster than lagwhy could read them, and are left out")
	}
	return p, nil
}

func (s *sampler) open() error {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	machine, err := proc.Stat()
	if err != nil {
		return err
	}
	// The second pass is for threads that began during the first.
	opened := map[int]bool{}
	for range 2 {
		threads, err := proc.AllThreads(s.pid)
		if err != nil {
			return err
		}
		for _, thread := range threads {
			if opened[thread.PID] {
				continue
			}
			opened[thread.PID] = true
			for cpu := range machine.CPU {
				if err := s.openEvent(thread.PID, int(cpu)); err != nil && !errors.Is(err, unix.ESRCH) {
					return err
				}
			}
		}
	}
	if len(s.events) == 0 {
		return os.ErrNotExist
	}
	return nil
}

func (s *sampler) openEvent(thread, cpu int) error {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Size: unix.PERF_ATTR_SIZE_VER1, Sample: uint64(period),
		Sample_type: unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_ID | unix.PERF_SAMPLE_CALLCHAIN, Bits: unix.PerfBitInherit | unix.PerfBitExcludeHv,
	}
	fd, err := unix.PerfEventOpen(&attr, thread, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return err
	}
	s.events = append(s.events, fd)
	var id uint64
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_ID, uintptr(unsafe.Pointer(&id))); errno != 0 {
		return errno
	}
	s.openedOn[id] = uint32(thread)
	if r := s.rings[cpu]; r != nil {
		return unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, r.fd)
	}
	memory, err := unix.Mmap(fd, 0, os.Getpagesize()+ringBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("%w: %v", errNoRing, err) //nolint:errorlint // its EPERM is not about privilege
	}
	s.rings[cpu] = &ring{fd: fd, memory: memory}
	return nil
}

var errNoRing = errors.New("no memory could be locked for the samples")

func (s *sampler) record(kind uint32, body []byte) {
	order := binary.NativeEndian
	switch {
	case kind == unix.PERF_RECORD_LOST && len(body) >= 16:
		s.lost += order.Uint64(body[8:])
	case kind == unix.PERF_RECORD_SAMPLE && len(body) >= 24:
		// The process, the thread, the event's ID, the number of addresses, and the addresses.
		if int(order.Uint32(body)) != s.pid {
			return // a child process
		}
		thread, owner := order.Uint32(body[4:]), s.openedOn[order.Uint64(body[8:])]
		if s.sampledBy[thread] == 0 {
			s.sampledBy[thread] = owner
		}
		if s.sampledBy[thread] == owner {
			s.chains[string(body[24:])]++
		}
	}
}

func (s *sampler) close() {
	for _, r := range s.rings {
		_ = unix.Munmap(r.memory) // it was mapped
	}
	for _, fd := range s.events {
		unix.Close(fd)
	}
	s.rings, s.events = nil, nil
}

// A ring is a page of control and then the records, which the kernel writes.
type ring struct {
	fd      int
	memory  []byte
	scratch []byte
}

func (r *ring) drain(visit func(kind uint32, body []byte)) {
	const headerSize = 8
	control, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.memory[0])), r.memory[os.Getpagesize():]
	head := atomic.LoadUint64(&control.Data_head)
	for tail := control.Data_tail; tail < head; {
		// Records are whole words, so only a body can wrap around.
		at := int(tail % ringBytes)
		size := max(int(binary.NativeEndian.Uint16(data[at+6:])), headerSize)
		r.scratch = append(append(r.scratch[:0], data[at:min(at+size, ringBytes)]...), data[:max(at+size-ringBytes, 0)]...)
		visit(binary.NativeEndian.Uint32(r.scratch), r.scratch[headerSize:])
		tail += uint64(size)
	}
	atomic.StoreUint64(&control.Data_tail, head)
}

func explain(err error) error {
	setting, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	level, _ := strconv.Atoi(strings.TrimSpace(string(setting)))
	switch {
	case errors.Is(err, os.ErrPermission) && level > 1 && os.Geteuid() != 0:
		return fmt.Errorf("kernel.perf_event_paranoid is %d, so they need root or CAP_PERFMON: run lagwhy with sudo", level)
	case errors.Is(err, os.ErrPermission):
		return errors.New("perf_event_open was refused: run lagwhy with sudo, or in a container give it CAP_PERFMON and CAP_SYS_PTRACE")
	case errors.Is(err, errNoRing):
		return fmt.Errorf("%w: raise ulimit -l, or run lagwhy with sudo", err)
	case errors.Is(err, unix.EMFILE):
		return errors.New("they take a descriptor for each thread on each processor: raise ulimit -n")
	case errors.Is(err, unix.ENOENT) && len(setting) == 0, errors.Is(err, unix.ENOSYS), errors.Is(err, unix.ENODEV):
		return errors.New("they need a kernel with CONFIG_PERF_EVENTS, which sandboxes such as gVisor lack")
	case errors.Is(err, os.ErrNotExist):
		return errors.New("the process ended before it could be sampled")
	}
	return fmt.Errorf("perf_event_open failed (%w): they need a kernel with CONFIG_PERF_EVENTS, and root or CAP_PERFMON", err)
}
