// Package tally is the client and the server of a counting service, whose
// protocol no tool has heard of. Calls share one connection, and one goroutine
// reads every reply.
package tally

import (
	"context"
	"encoding/gob"
	"net"
	"sync"
	"time"
)

type request struct {
	ID   uint64
	Keys []string
}

type reply struct {
	ID     uint64
	Counts []int
}

// A Client is safe for concurrent use.
type Client struct {
	broken chan struct{}

	mu      sync.Mutex
	out     *gob.Encoder
	lastID  uint64
	waiting map[uint64]chan []int
}

// Dial connects to a server.
func Dial(address string) (*Client, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	c := &Client{broken: make(chan struct{}), out: gob.NewEncoder(conn), waiting: map[uint64]chan []int{}}
	go c.readReplies(gob.NewDecoder(conn))
	return c, nil
}

// Counts returns the count of each key, in one round trip.
func (c *Client) Counts(ctx context.Context, keys ...string) ([]int, error) {
	answer, err := c.send(keys)
	if err != nil {
		return nil, err
	}
	select {
	case counts := <-answer:
		return counts, nil
	case <-c.broken:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Client) send(keys []string) (<-chan []int, error) {
	answer := make(chan []int, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.waiting[c.lastID] = answer
	return answer, c.out.Encode(request{c.lastID, keys})
}

func (c *Client) readReplies(in *gob.Decoder) {
	defer close(c.broken)
	for {
		var r reply
		if in.Decode(&r) != nil {
			return
		}
		c.mu.Lock()
		answer := c.waiting[r.ID]
		delete(c.waiting, r.ID)
		c.mu.Unlock()
		answer <- r.Counts
	}
}

// Serve answers each of one client's calls after a millisecond. A key's count is its length.
func Serve(conn net.Conn) {
	in, out := gob.NewDecoder(conn), gob.NewEncoder(conn)
	for {
		var r request
		if in.Decode(&r) != nil {
			return
		}
		time.AfterFunc(time.Millisecond, func() {
			counts := make([]int, len(r.Keys))
			for i, key := range r.Keys {
				counts[i] = len(key)
			}
			_ = out.Encode(reply{r.ID, counts}) // an error means that the client has left
		})
	}
}
