// Package socket lets one goroutine drive thousands of connections. On Linux it
// is an epoll loop, which saves the wasted read and the goroutine switch that
// package net spends on each reply. Elsewhere it is built on package net.
package socket

import (
	"net/netip"
	"time"
)

// An Address is a resolved destination.
type Address struct {
	netip.AddrPort
	UDP bool
}

// A Network owns connections. It and they belong to one goroutine.
type Network interface {
	// Dial starts to connect. Failure is reported to the handler.
	Dial(Address, Handler) Conn
	// Wait calls the handlers that have news, waiting for some until the given
	// reading of exchange.Now. Handlers are called from nowhere else.
	Wait(until time.Duration)
	// Close closes the network and all its connections.
	Close()
}

// A Conn is a connection that never blocks.
type Conn interface {
	// Write sends data, and queues a copy of whatever cannot go yet.
	Write(data []byte)
	// Queued returns the number of bytes in that queue.
	Queued() int
	Established() bool
	// Dropped returns how many datagrams arrived and found no room, where the system says.
	Dropped() int
	// Close ends the connection. Its handler hears no more.
	Close()
}

// A Handler hears what happens on one connection.
type Handler interface {
	// Received is given a datagram or a piece of the stream, valid until it returns.
	Received(data []byte)
	// Closed says that the connection is gone. An orderly end is io.EOF.
	Closed(err error)
}

// receiveBuffer is asked for on UDP sockets, so that a burst of replies is not lost at our end.
const receiveBuffer = 4 << 20
