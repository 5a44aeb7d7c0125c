package image

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrTooLong says that a Hold reached its limit, and let the process go.
var ErrTooLong = errors.New("the pause reached its limit")

// grace is how long past a Hold's limit lagwhy may live without having let go.
const grace = 3 * time.Second

// Hold stops every thread of the process, calls read, and lets the process go
// on. It returns how long the process stood still. Once limit has passed or ctx
// has ended, every Read and Copy fails, so that read returns soon.
//
// The threads are stopped with PTRACE_INTERRUPT and not with a signal, so the
// kernel lets them go if lagwhy dies. If lagwhy is suspended instead, the kernel kills it.
//
// The stops are reported to any wait for the process within lagwhy. A parent must
// call AwaitExit before exec.Cmd.Wait, which would take a stop for the end.
func (p *Process) Hold(ctx context.Context, limit time.Duration, read func() error) (pause time.Duration, err error) {
	p.Forget()
	onOwnThread(func() (reusable bool) {
		var disarm func()
		if disarm, err = killAfter(min(limit, 24*time.Hour) + grace); err != nil {
			return true
		}
		defer disarm()
		bounded, cancel := context.WithTimeoutCause(ctx, limit, ErrTooLong)
		defer cancel()
		expired := make(chan struct{})
		inTime := context.AfterFunc(bounded, func() { p.late.Store(true); close(expired) })

		t, start := tracer{Process: p, seized: map[int]*tracee{}}, time.Now()
		if err = t.stopAll(); err == nil {
			p.now = p.clock()
			err = read()
		}
		if !inTime() {
			<-expired
			err = context.Cause(bounded)
		}
		reusable = t.release()
		pause = time.Since(start)
		p.late.Store(false)
		return reusable
	})
	return pause, err
}

// onOwnThread runs f on one thread, as ptrace requires. Unless f reports that the
// thread is reusable it ends with f, and the kernel drops whatever it still traces.
func onOwnThread(f func() (reusable bool)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			onOwnThread(f) // Go never ends the main thread
		} else if !f() {
			return
		}
		runtime.UnlockOSThread()
	}()
	<-done
}

// killAfter has the kernel kill lagwhy after d, which works even while lagwhy is stopped.
func killAfter(d time.Duration) (disarm func(), err error) {
	event := struct { // struct sigevent, whose zero notify is SIGEV_SIGNAL
		value          uintptr
		signal, notify int32
		_              [14]int32
	}{signal: int32(unix.SIGKILL)}
	var timer int32
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&timer)))
	if errno != 0 {
		return nil, fmt.Errorf("cannot set the timer that bounds the pause, so the process was not stopped: %w", errno)
	}
	when := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}
	_, _, _ = unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(timer), 0, uintptr(unsafe.Pointer(&when)), 0, 0, 0) // its arguments are valid
	return func() { _, _, _ = unix.Syscall(unix.SYS_TIMER_DELETE, uintptr(timer), 0, 0) }, nil
}

type tracer struct {
	*Process
	seized map[int]*tracee
}

type tracee struct {
	settled bool    // it runs none of the program's code until released
	signal  uintptr // that it was about to be given when it stopped
}

// stopAll returns once no thread can run, and none is left that could start another.
func (t *tracer) stopAll() error {
	t.threads = nil
	for {
		found, err := t.seizeNew()
		if err != nil || !found {
			return err
		}
		for start := time.Now(); !t.settle(time.Since(start)); {
			if t.late.Load() {
				return ErrTooLong
			}
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil) // Go's own timers are too coarse
		}
	}
}

func (t *tracer) seizeNew() (found bool, err error) {
	entries, err := os.ReadDir(t.Path("task"))
	if err != nil {
		return false, t.refused(err)
	}
	for _, entry := range entries {
		tid, _ := strconv.Atoi(entry.Name())
		if t.seized[tid] != nil {
			continue
		}
		if err := unix.PtraceSeize(tid); err != nil {
			if t.stateIsOneOf(tid, "ZX") {
				continue
			}
			return false, t.refused(err)
		}
		t.seized[tid], found = new(tracee), true
		_ = unix.PtraceInterrupt(tid) // it fails only for a thread that has ended
	}
	return found, nil
}

// stateIsOneOf takes a thread that has gone for one in state X.
func (t *tracer) stateIsOneOf(tid int, letters string) bool {
	state := readStatus(t.Path(fmt.Sprintf("task/%d/status", tid)))["State"] + "X"
	return strings.Contains(letters, state[:1])
}

// settle notes the threads that have stopped, and reports whether all have. It
// asks ptrace, and does not wait(2): that would take a pending signal from the
// thread, which would be lost if lagwhy died.
func (t *tracer) settle(waited time.Duration) bool {
	all := true
	for tid, thread := range t.seized {
		switch {
		case thread.settled:
		case thread.stopped(tid):
			thread.settled = true
			t.readRegisters(tid)
		case waited > 10*time.Millisecond && t.stateIsOneOf(tid, "DZX"):
			// It has ended, or is stuck in the kernel and will stop on its way out.
			thread.settled = true
		default:
			all = false
		}
	}
	return all
}

func (thread *tracee) stopped(tid int) bool {
	var info unix.Siginfo
	if ptrace(unix.PTRACE_GETSIGINFO, tid, 0, unsafe.Pointer(&info)) != 0 {
		return false
	}
	if info.Code>>8 != unix.PTRACE_EVENT_STOP {
		thread.signal = uintptr(info.Signo)
	}
	return true
}

func (t *tracer) readRegisters(tid int) {
	read := func(set elf.NType) []byte {
		data := make([]byte, 1024)
		vector := unix.Iovec{Base: &data[0]}
		vector.SetLen(len(data))
		if ptrace(unix.PTRACE_GETREGSET, tid, uintptr(set), unsafe.Pointer(&vector)) != 0 {
			return nil
		}
		return data[:vector.Len]
	}
	machine := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]
	if thread, ok := newThread(machine, read(elf.NT_PRSTATUS)); ok {
		thread.Words = append(thread.Words, Words(read(elf.NT_FPREGSET))...)
		t.threads = append(t.threads, thread)
	}
}

// release lets the threads go, and reports whether it could: one that has not stopped cannot be detached.
func (t *tracer) release() (all bool) {
	all = true
	for tid, thread := range t.seized {
		if !thread.stopped(tid) {
			all = false
		} else if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, thread.signal, 0, 0); errno != 0 {
			all = false
		}
	}
	return all
}

func ptrace(request, tid int, address uintptr, data unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), address, uintptr(data), 0, 0)
	return errno
}

// AwaitExit returns when lagwhy's child has ended, and leaves it to be waited for.
func AwaitExit(pid int) {
	const exited, dumped = 1, 3 // CLD_EXITED, CLD_KILLED and CLD_DUMPED
	for {
		var info unix.Siginfo
		err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil)
		if err != nil && !errors.Is(err, unix.EINTR) || exited <= info.Code && info.Code <= dumped {
			return
		}
		time.Sleep(10 * time.Millisecond) // a stop is reported for as long as it lasts
	}
}
