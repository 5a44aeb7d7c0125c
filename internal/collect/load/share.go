package load

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// MeetLimit is how long the machines of one load wait for one another. An image may have to be pulled.
const MeetLimit = 5 * time.Minute

// RunShare makes one machine's part of a load that several share, and starts when
// all of them can. The first, of index 0, listens on the port of meet, and the others connect there.
func RunShare(ctx context.Context, plan Plan, index, of int, meet string) (*loadresult.Result, error) {
	stagger := time.Duration(0)
	if plan.Concurrency == 0 {
		whole := cmp.Or(plan.Rate, DefaultRate)
		// Otherwise all would send in the same instant.
		plan.Rate, stagger = whole/float64(of), min(time.Duration(float64(index)/whole*float64(time.Second)), time.Second)
	}
	plan.Concurrency, plan.Connections = share(plan.Concurrency, index, of), share(plan.Connections, index, of)
	plan.Requests = share(plan.Requests, index, of)
	if plan.HTTP != nil && plan.HTTP.Values != nil {
		plan.HTTP.Values.Share(index, of)
	}

	meeting, cancel := context.WithTimeout(ctx, MeetLimit)
	defer cancel()
	wait := join
	if index == 0 {
		wait = convene
	}
	if err := wait(meeting, meet, index, of); err != nil {
		return nil, fmt.Errorf("the load's %d pods did not all meet at %s (%w): see that the cluster has room for all at once, and that no network policy keeps them apart", of, meet, cmp.Or(meeting.Err(), err))
	}
	time.Sleep(stagger)
	result, err := Run(ctx, plan, Hooks{})
	if result != nil {
		result.Shares = loadresult.Shares{Have: []int{index}, Of: of}
	}
	return result, err
}

// convene waits until each of the others has sent its index, and then tells them all to begin.
func convene(ctx context.Context, meet string, _, of int) error {
	host, port, err := net.SplitHostPort(meet)
	if err != nil {
		return err
	}
	if net.ParseIP(host) == nil {
		host = "" // its own name may not resolve yet
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	others := map[int]net.Conn{}
	for len(others) < of-1 {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		var index int
		_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
		if _, err := fmt.Fscanf(conn, "ready %d\n", &index); err != nil || index < 1 || index >= of {
			conn.Close()
			continue
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Time{})
		others[index] = conn
	}
	for _, conn := range others {
		if _, err := fmt.Fprintln(conn, "go"); err != nil {
			return err
		}
	}
	return nil
}

// join tries until it is told to begin: the first machine may have no name yet, or a proxy may answer for it.
func join(ctx context.Context, meet string, index, _ int) error {
	for {
		if conn, err := (&net.Dialer{Timeout: 3 * time.Second}).DialContext(ctx, "tcp", meet); err == nil {
			stop := context.AfterFunc(ctx, func() { conn.Close() })
			fmt.Fprintln(conn, "ready", index)
			word, _ := bufio.NewReader(conn).ReadString('\n')
			stop()
			if conn.Close(); word == "go\n" {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
}
