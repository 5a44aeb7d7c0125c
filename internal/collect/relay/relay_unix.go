//go:build unix

package relay

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const (
	// limitVariable makes any program that imports this package a relay, with the limit that it holds.
	limitVariable = "LAGWHY_RELAY_LIMIT"
	remoteFD      = 3
	localFD       = 4
	exitUnread    = 3
	// bufferSize is small, so that the little that an idle service writes soon fills it.
	bufferSize = 32 << 10
)

func init() {
	if limit, err := time.ParseDuration(os.Getenv(limitVariable)); err == nil {
		syscall.Exit(serve(limit))
	}
}

// serve is the whole life of a relay, and returns its exit status.
func serve(limit time.Duration) int {
	remote, err := net.FileConn(os.NewFile(remoteFD, "remote"))
	if err != nil {
		return 1
	}
	local, err := net.FileConn(os.NewFile(localFD, "local"))
	if err != nil {
		return 1
	}
	_ = local.(*net.UnixConn).SetWriteBuffer(bufferSize)
	if _, err := local.Write([]byte{0}); err != nil { // ready
		return 1
	}
	ended := make(chan error, 2)
	go func() {
		_, err := io.Copy(remote, local)
		ended <- err
	}()
	go func() {
		_, err := io.Copy(impatient{local, limit}, remote)
		ended <- err
	}()
	if errors.Is(<-ended, os.ErrDeadlineExceeded) {
		return exitUnread
	}
	return 0
}

// An impatient writer fails when a write takes longer than its limit.
type impatient struct {
	conn  net.Conn
	limit time.Duration
}

func (w impatient) Write(p []byte) (int, error) {
	if err := w.conn.SetWriteDeadline(time.Now().Add(w.limit)); err != nil {
		return 0, err
	}
	return w.conn.Write(p)
}

// Through takes over conn, on which nothing has passed yet, and returns one that
// is cut when it is left unread for limit. Where no process can be started, it returns conn.
func Through(conn net.Conn, limit time.Duration) net.Conn {
	relayed, err := start(conn, limit)
	if err != nil {
		// Starting may have put the socket in blocking mode.
		if raw, err := conn.(syscall.Conn).SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.SetNonblock(int(fd), true) })
		}
		return conn
	}
	conn.Close()
	return relayed
}

func start(conn net.Conn, limit time.Duration) (net.Conn, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	remote, err := conn.(interface{ File() (*os.File, error) }).File()
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "(relay of a trace)")
	if runtime.GOOS == "linux" {
		cmd.Path = "/proc/self/exe" // a long watch may outlive its file
	}
	cmd.Env = []string{limitVariable + "=" + limit.String(), "GOMAXPROCS=1"}
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{remote, theirs}, &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	relayed := &relayedConn{ours, sync.OnceValue(func() int {
		_ = cmd.Wait()
		return cmd.ProcessState.ExitCode()
	})}
	if _, err := ours.Read(make([]byte, 1)); err != nil {
		return nil, errors.Join(err, relayed.Close())
	}
	return relayed, nil
}

func socketPair() (net.Conn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	first, second := os.NewFile(uintptr(fds[0]), "relay"), os.NewFile(uintptr(fds[1]), "relay")
	defer first.Close()
	conn, err := net.FileConn(first)
	if err != nil {
		return nil, nil, errors.Join(err, second.Close())
	}
	return conn, second, nil
}

// A relayedConn leads to a relay, which ends when it is closed.
type relayedConn struct {
	net.Conn
	status func() int // waits for the relay to end
}

func (c *relayedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if errors.Is(err, io.EOF) && c.status() == exitUnread {
		err = ErrUnread
	}
	return n, err
}

func (c *relayedConn) Close() error {
	go c.status()
	return c.Conn.Close()
}
