package socket

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	batchSize   = 32
	maxDatagram = 4096 // more than a DNS server sends over UDP
)

// datagrams is the argument of recvmmsg.
type datagrams struct {
	headers [batchSize]struct {
		unix.Msghdr
		length uint32
	}
	vectors [batchSize]unix.Iovec
}

func (d *datagrams) use(buffer []byte) {
	for i := range d.headers {
		d.vectors[i].Base = &buffer[i*maxDatagram]
		d.vectors[i].SetLen(maxDatagram)
		d.headers[i].Iov = &d.vectors[i]
		d.headers[i].SetIovlen(1)
	}
}

// readDatagrams takes many at once, so that reading keeps up with sending.
func (c *epollConn) readDatagrams() {
	headers := &c.network.batch.headers
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, uintptr(c.fd), uintptr(unsafe.Pointer(headers)), batchSize, 0, 0, 0)
	if errno != 0 && errno != unix.EAGAIN && errno != unix.EINTR {
		c.fail(errno)
	}
	for i := 0; errno == 0 && i < int(n) && !c.closed; i++ {
		c.handler.Received(c.network.buffer[i*maxDatagram:][:headers[i].length])
	}
}

func (c *epollConn) Dropped() int {
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	if c.udp && !c.closed {
		_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(c.fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
			uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	}
	return int(info[unix.SK_MEMINFO_DROPS])
}
