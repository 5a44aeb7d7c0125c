package dnsload

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/collect/load/socket"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

const (
	// maxPending keeps half a socket's IDs free, so that one is soon found and rarely reused.
	maxPending = 1 << 15
	// maxInFlight bounds the memory that a silent server costs.
	maxInFlight = 1 << 17
	// maxQueued bounds what waits on a TCP connection that the server does not read.
	maxQueued = 1 << 20
	// maxFruitless is how many connections a query may lose that answered nothing.
	maxFruitless = 2
)

// A client spreads queries over several sockets, each with many in flight. It sends one
// twice only if its TCP connection closes first.
type client struct {
	options  *Options
	network  socket.Network
	address  socket.Address
	packets  [][]byte
	sink     exchange.Sink
	channels []channel
	turn     int
	inFlight int
	scratch  []byte
}

// A channel is one source port.
type channel struct {
	client   *client
	conn     socket.Conn // nil until needed
	pending  map[uint16]pending
	lost     map[uint16]uint32 // the questions of queries given up, until their IDs are reused
	lastID   uint16
	answered bool   // anything, on this connection
	stream   []byte // the start of a message over TCP
}

type pending struct {
	request   exchange.Request
	label     uint64 // the bits of its random label
	question  uint32
	fruitless int
}

func newClient(options *Options, address socket.Address, packets [][]byte, sockets int, sink exchange.Sink) (exchange.Client, error) {
	network, err := socket.New()
	if err != nil {
		return nil, err
	}
	c := &client{options: options, network: network, address: address, packets: packets, sink: sink}
	for range sockets {
		c.channels = append(c.channels, channel{client: c, pending: map[uint16]pending{}, lost: map[uint16]uint32{}, lastID: uint16(rand.Uint32())})
	}
	return c, nil
}

func (c *client) Ready(int) bool           { return c.inFlight < min(maxInFlight, maxPending*len(c.channels)) }
func (c *client) Wait(until time.Duration) { c.network.Wait(until) }

func (c *client) Close() {
	for i := range c.channels {
		if conn := c.channels[i].conn; conn != nil {
			for range conn.Dropped() {
				c.sink.Note(exchange.DroppedReply)
			}
		}
	}
	c.network.Close()
}

func (c *client) Send(request exchange.Request) {
	for c.turn = (c.turn + 1) % len(c.channels); len(c.channels[c.turn].pending) >= maxPending; {
		c.turn = (c.turn + 1) % len(c.channels)
	}
	ch := &c.channels[c.turn]
	if ch.conn != nil && ch.conn.Queued() > maxQueued {
		ch.fail(loadresult.Timeout)
	}
	c.inFlight++
	ch.ask(pending{request: request, label: rand.Uint64()})
}

func (ch *channel) ask(query pending) {
	c := ch.client
	if ch.conn == nil {
		ch.conn = c.network.Dial(c.address, ch)
		c.sink.Note(exchange.Dialled)
	}
	c.scratch = append(c.scratch[:0], c.packets[query.request.Target]...)
	message := c.scratch[2:]
	id := ch.newID()
	binary.BigEndian.PutUint16(message, id)
	if c.options.RandomSubdomains {
		const letters = "abcdefghijklmnopqrstuvwxyz234567"
		for i, bits := 0, query.label; i < labelSize; i, bits = i+1, bits>>5 {
			message[labelStart+i] = letters[bits&31]
		}
	}
	query.question = questionHash(message)
	ch.pending[id] = query
	if c.options.TCP {
		message = c.scratch
	}
	ch.conn.Write(message)
}

func (ch *channel) newID() uint16 {
	for {
		ch.lastID++
		if _, taken := ch.pending[ch.lastID]; !taken {
			delete(ch.lost, ch.lastID)
			return ch.lastID
		}
	}
}

// questionHash tells one question from another, whatever the case of its name.
// It is 0 for a message without a whole question.
func questionHash(message []byte) uint32 {
	end := headerSize
	for end < len(message) && message[end] != 0 {
		end += int(message[end]) + 1
	}
	if end += len("\x00") + 4; end > len(message) || message[4]|message[5] == 0 {
		return 0
	}
	var hash uint32
	for _, b := range message[headerSize:end] {
		hash = (hash ^ uint32(b|0x20)) * 16777619
	}
	return hash | 1
}

func (c *client) Expire(sentBefore time.Duration) {
	for i := range c.channels {
		ch := &c.channels[i]
		for id, query := range ch.pending {
			if query.request.Sent < sentBefore {
				ch.lost[id] = query.question
				ch.finish(id, loadresult.Outcome{Failure: loadresult.Lost})
			}
		}
	}
}

func (ch *channel) Received(data []byte) {
	if !ch.client.options.TCP {
		if !ch.match(data) {
			ch.client.sink.Note(exchange.StrayReply)
		}
		return
	}
	ch.stream = append(ch.stream, data...)
	rest := ch.stream
	for len(rest) >= 2 {
		end := 2 + int(binary.BigEndian.Uint16(rest))
		if len(rest) < end {
			break
		}
		if !ch.match(rest[2:end]) { // the stream cannot be trusted from here on
			ch.fail(loadresult.Malformed)
			return
		}
		rest = rest[end:]
	}
	ch.stream = append(ch.stream[:0], rest...)
}

// match reports whether a message answers one of our queries, and counts it if so.
func (ch *channel) match(message []byte) bool {
	const isReply, isTruncated = 0x80, 0x02
	if len(message) < headerSize || message[2]&isReply == 0 {
		return false
	}
	id, question := binary.BigEndian.Uint16(message), questionHash(message)
	status, truncated := statusOf(message), message[2]&isTruncated != 0
	// A server may leave the question out of an error.
	answers := func(asked uint32) bool { return question == asked || question == 0 && (status.Bad || truncated) }
	if query, ok := ch.pending[id]; ok && answers(query.question) {
		ch.answered = true
		ch.finish(id, loadresult.Outcome{Status: status, Bytes: int64(len(message)), Truncated: truncated})
		return true
	}
	if asked, ok := ch.lost[id]; ok && answers(asked) {
		delete(ch.lost, id)
		ch.client.sink.Note(exchange.LateReply)
		return true
	}
	return false
}

// Closed asks again what a TCP connection left unanswered: a server may close
// one at any time, and many do after so many queries (RFC 7766, 6.2.4).
func (ch *channel) Closed(err error) {
	cause := exchange.CauseOf(err)
	if !ch.client.options.TCP || cause != loadresult.Closed && cause != loadresult.Reset {
		ch.fail(cause)
		return
	}
	var again []pending
	for id, query := range ch.pending {
		if !ch.answered {
			query.fruitless++
		}
		if query.fruitless > maxFruitless {
			ch.finish(id, loadresult.Outcome{Failure: cause})
		} else {
			again = append(again, query)
		}
	}
	clear(ch.pending)
	ch.close()
	slices.SortFunc(again, func(a, b pending) int { return cmp.Compare(a.request.Sent, b.request.Sent) })
	for _, query := range again {
		ch.ask(query)
	}
}

// fail closes the socket, and ends every query that waits on it.
func (ch *channel) fail(cause loadresult.Cause) {
	ch.close()
	for id := range ch.pending {
		ch.finish(id, loadresult.Outcome{Failure: cause})
	}
}

func (ch *channel) close() {
	ch.conn.Close()
	ch.conn, ch.stream, ch.answered = nil, nil, false
	clear(ch.lost)
}

func (ch *channel) finish(id uint16, outcome loadresult.Outcome) {
	request := ch.pending[id].request
	delete(ch.pending, id)
	ch.client.inFlight--
	ch.client.sink.Done(request, outcome)
}
