// Package kv is the client and the server of a key-value store, over a line protocol
// that no tool has heard of: "GET key..." is answered by a line of values.
package kv

import (
	"bufio"
	"fmt"
	"net"
	"strings"
)

// A Client keeps its connections for reuse. It is safe for concurrent use.
type Client struct {
	address string
	idle    chan *conn
}

type conn struct {
	net.Conn
	replies *bufio.Reader
}

// NewClient returns a client that dials address when it first needs to.
func NewClient(address string) *Client { return &Client{address, make(chan *conn, 64)} }

// Get returns the value of each key, in one round trip.
func (c *Client) Get(keys ...string) ([]string, error) {
	cn, err := c.borrow()
	if err != nil {
		return nil, err
	}
	line, err := cn.roundTrip("GET " + strings.Join(keys, " "))
	if err != nil {
		cn.Close()
		return nil, err
	}
	select {
	case c.idle <- cn:
	default:
		cn.Close()
	}
	return strings.Fields(line), nil
}

func (c *Client) borrow() (*conn, error) {
	select {
	case cn := <-c.idle:
		return cn, nil
	default:
		socket, err := net.Dial("tcp", c.address)
		return &conn{socket, bufio.NewReader(socket)}, err
	}
}

func (c *conn) roundTrip(command string) (string, error) {
	if _, err := fmt.Fprintln(c, command); err != nil {
		return "", err
	}
	return c.replies.ReadString('\n')
}
