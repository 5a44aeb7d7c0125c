package socket

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
)

type epoll struct {
	fd int
	// The timeout of epoll_wait is in milliseconds, which would send fast rates in bursts.
	timer    int
	timerSet time.Duration
	conns    []*epollConn // by descriptor
	serial   int32        // tells apart the users of a descriptor, which may change within a batch of events
	failed   []*epollConn // whose handlers have yet to hear
	events   [256]unix.EpollEvent
	buffer   [batchSize * maxDatagram]byte
	batch    datagrams
}

// New returns the cheapest Network that this system has.
func New() (Network, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	e := &epoll{fd: fd}
	e.batch.use(e.buffer[:])
	if e.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK); err == nil {
		err = unix.EpollCtl(fd, unix.EPOLL_CTL_ADD, e.timer, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: -1})
	}
	if err != nil {
		e.Close()
		return nil, os.NewSyscallError("timerfd", err)
	}
	return e, nil
}

func (e *epoll) Close() {
	for _, c := range e.conns {
		if c != nil {
			c.Close()
		}
	}
	_ = unix.Close(e.timer)
	_ = unix.Close(e.fd)
}

func (e *epoll) Dial(to Address, handler Handler) Conn {
	e.serial++
	c := &epollConn{network: e, handler: handler, serial: e.serial, udp: to.UDP, established: to.UDP}
	if err := c.connect(to); err != nil {
		c.fail(err)
	}
	if c.fd >= 0 {
		e.conns = append(e.conns, make([]*epollConn, max(c.fd+1-len(e.conns), 0))...)
		e.conns[c.fd] = c
	}
	return c
}

func (e *epoll) Wait(until time.Duration) {
	timeout := 0
	if left := until - exchange.Now(); left > 0 && len(e.failed) == 0 {
		timeout = int(left/time.Millisecond) + 2 // should the timer fail
		if until != e.timerSet {
			e.timerSet = until
			_ = unix.TimerfdSettime(e.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(left))}, nil)
		}
	}
	n, _ := unix.EpollWait(e.fd, e.events[:], timeout) // only a signal makes it fail
	for _, event := range e.events[:max(n, 0)] {
		if event.Fd < 0 { // the timer
			continue
		}
		if c := e.conns[event.Fd]; c != nil && c.serial == event.Pad {
			c.ready(event.Events)
		}
	}
	failed := e.failed
	e.failed = nil
	for _, c := range failed {
		if !c.closed {
			c.Close()
			c.handler.Closed(c.err)
		}
	}
}

type epollConn struct {
	network     *epoll
	handler     Handler
	fd          int
	serial      int32
	interest    uint32
	queue       []byte
	err         error
	udp         bool
	established bool
	reset       bool // a write has found that out
	closed      bool
}

func (c *epollConn) connect(to Address) (err error) {
	family, kind := unix.AF_INET6, unix.SOCK_STREAM
	var address unix.Sockaddr = &unix.SockaddrInet6{Port: int(to.Port()), Addr: to.Addr().As16(), ZoneId: zoneIndex(to.Addr())}
	if to.Addr().Is4() {
		family, address = unix.AF_INET, &unix.SockaddrInet4{Port: int(to.Port()), Addr: to.Addr().As4()}
	}
	if to.UDP {
		kind = unix.SOCK_DGRAM
	}
	if c.fd, err = unix.Socket(family, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
		return err
	}
	c.interest = unix.EPOLLIN
	if to.UDP {
		_ = unix.SetsockoptInt(c.fd, unix.SOL_SOCKET, unix.SO_RCVBUF, receiveBuffer)
	} else {
		c.interest |= unix.EPOLLOUT
		_ = unix.SetsockoptInt(c.fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	}
	switch err := unix.Connect(c.fd, address); {
	case errors.Is(err, unix.EAGAIN): // how UDP says that no port is free
		return unix.EADDRNOTAVAIL
	case err != nil && !errors.Is(err, unix.EINPROGRESS):
		return err
	}
	return c.register(unix.EPOLL_CTL_ADD)
}

func (c *epollConn) register(operation int) error {
	return unix.EpollCtl(c.network.fd, operation, c.fd, &unix.EpollEvent{Events: c.interest, Fd: int32(c.fd), Pad: c.serial})
}

func zoneIndex(address netip.Addr) uint32 {
	if address.Zone() == "" {
		return 0
	}
	link, err := net.InterfaceByName(address.Zone())
	if err != nil {
		return 0 // connecting will fail, and say why
	}
	return uint32(link.Index)
}

func (c *epollConn) ready(events uint32) {
	if c.udp {
		c.readDatagrams()
	} else if events&^unix.EPOLLOUT != 0 {
		c.read() // also collects an error
	}
	if events&unix.EPOLLOUT != 0 && c.usable() {
		c.established = true
		if c.queue = c.queue[c.send(c.queue):]; len(c.queue) == 0 {
			c.queue = nil
			c.watch(unix.EPOLLIN)
		}
	}
}

// read reads once. If more is there, epoll says so again.
func (c *epollConn) read() {
	buffer := c.network.buffer[:]
	switch n, errno := transfer(unix.SYS_RECVFROM, c.fd, buffer, 0); {
	case errno == unix.EAGAIN || errno == unix.EINTR:
	case errno != 0:
		c.fail(errno)
	case n == 0 && c.reset:
		c.fail(unix.ECONNRESET)
	case n == 0:
		c.fail(io.EOF)
	default:
		c.handler.Received(buffer[:n])
	}
}

func (c *epollConn) Write(data []byte) {
	if c.established && len(c.queue) == 0 {
		data = data[c.send(data):]
	}
	if len(data) > 0 && c.usable() && !c.udp { // a full queue drops a datagram, here as anywhere on its way
		c.queue = append(c.queue, data...)
		c.watch(unix.EPOLLIN | unix.EPOLLOUT)
	}
}

// send returns how much of data the kernel took.
func (c *epollConn) send(data []byte) int {
	if len(data) == 0 || !c.usable() {
		return 0
	}
	n, errno := transfer(unix.SYS_SENDTO, c.fd, data, unix.MSG_NOSIGNAL)
	if errno == 0 {
		return n
	}
	switch errno {
	case unix.EAGAIN, unix.EINTR:
	case unix.EPIPE, unix.ECONNRESET: // what the server said before it hung up is yet to be read
		c.reset = true
		return len(data)
	default:
		c.fail(errno)
	}
	return 0
}

// transfer sends or receives. The socket never blocks, so the scheduler need not be told.
func transfer(call uintptr, fd int, data []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), flags, 0, 0)
	return int(n), errno
}

func (c *epollConn) watch(interest uint32) {
	if interest == c.interest {
		return
	}
	c.interest = interest
	if err := c.register(unix.EPOLL_CTL_MOD); err != nil {
		c.fail(err)
	}
}

func (c *epollConn) fail(err error) {
	if c.usable() {
		c.err = err
		c.network.failed = append(c.network.failed, c)
	}
}

func (c *epollConn) usable() bool      { return !c.closed && c.err == nil }
func (c *epollConn) Queued() int       { return len(c.queue) }
func (c *epollConn) Established() bool { return c.established }

func (c *epollConn) Close() {
	if c.closed {
		return
	}
	c.closed = true
	if c.fd >= 0 {
		c.network.conns[c.fd] = nil
		// A child between fork and exec holds a copy, which would keep the socket in the set.
		_ = c.register(unix.EPOLL_CTL_DEL)
		_ = unix.Close(c.fd)
	}
}
