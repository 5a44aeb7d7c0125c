//go:build unix

package watchdog

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// limitVariable makes any program that imports this package a watchdog, with the limit that it holds.
	limitVariable = "LAGWHY_WATCHDOG_LIMIT"
	socketFD      = 3
)

func init() {
	if limit, err := time.ParseDuration(os.Getenv(limitVariable)); err == nil {
		watch(limit)
		syscall.Exit(0)
	}
}

// watch is the whole life of a watchdog. Heartbeats come on standard input, and it ends when that does.
func watch(limit time.Duration) {
	silence := time.AfterFunc(limit, func() {
		// Closing would do nothing while the other process has the socket open. So the
		// server is told that its client has left, and is let write what it has queued.
		_ = syscall.Shutdown(socketFD, syscall.SHUT_WR)
		_, _ = io.Copy(io.Discard, os.NewFile(socketFD, "socket"))
	})
	for beat := make([]byte, 1); ; silence.Reset(limit) {
		if _, err := os.Stdin.Read(beat); err != nil {
			return
		}
	}
}

// Guard takes over conn, and returns one that is hung up when it is left
// unread for limit. Where no process can be started, it returns conn.
func Guard(conn net.Conn, limit time.Duration) net.Conn {
	g := &guarded{Conn: conn, limit: limit, lastBeat: time.Now(), closed: make(chan struct{})}
	cmd, beats, err := start(conn, limit)
	if err != nil {
		return conn
	}
	go func() {
		defer func() { _, _ = beats.Close(), cmd.Wait() }()
		for ticks := time.Tick(limit / 10); ; {
			select {
			case <-g.closed:
				return
			case <-ticks:
				if g.beat() {
					_, _ = beats.Write([]byte{0})
				}
			}
		}
	}()
	return g
}

func start(conn net.Conn, limit time.Duration) (*exec.Cmd, io.WriteCloser, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	socket, err := duplicate(conn)
	if err != nil {
		return nil, nil, err
	}
	defer socket.Close()
	cmd := exec.Command(self, "(watchdog of a trace)")
	if runtime.GOOS == "linux" {
		cmd.Path = "/proc/self/exe" // a long watch may outlive its file
	}
	cmd.Env = []string{limitVariable + "=" + limit.String(), "GOMAXPROCS=1"}
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{socket}, &syscall.SysProcAttr{Setsid: true}
	beats, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	return cmd, beats, cmd.Start()
}

// duplicate does without conn's own File method, after which exec would put the socket in blocking mode.
func duplicate(conn net.Conn) (*os.File, error) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	var copied int
	var copyErr error
	err = raw.Control(func(fd uintptr) { copied, copyErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err = cmp.Or(err, copyErr); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(copied), "socket"), nil
}

// A guarded connection has one reader. It keeps the watchdog's time too, a little
// ahead of it, and so gives nothing more once the watchdog may have taken any bytes.
type guarded struct {
	net.Conn
	limit   time.Duration
	closed  chan struct{}
	closing sync.Once

	mu       sync.Mutex
	lastBeat time.Time
	reading  bool // a Read is under way
	hasRead  bool // one has been since the last beat
}

// beat reports whether to tell the watchdog that all is well.
func (g *guarded) beat() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.late() || (!g.reading && !g.hasRead) {
		return false
	}
	g.lastBeat, g.hasRead = time.Now(), false
	return true
}

// late stays true once it is, since no beat follows. The caller holds the lock.
func (g *guarded) late() bool { return time.Since(g.lastBeat) > g.limit*9/10 }

func (g *guarded) setReading(reading bool) (late bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reading, g.hasRead = reading, true
	return g.late()
}

func (g *guarded) Read(p []byte) (int, error) {
	if g.setReading(true) {
		return 0, ErrUnread
	}
	n, err := g.Conn.Read(p)
	if g.setReading(false) {
		return 0, ErrUnread
	}
	return n, err
}

func (g *guarded) Close() error {
	g.closing.Do(func() { close(g.closed) })
	return g.Conn.Close()
}
