// Package exchange is the vocabulary between the loop that paces requests and
// the protocols that carry them.
package exchange

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

var epoch = time.Now()

// Now reads the monotonic clock by which all requests are timed.
func Now() time.Duration { return time.Since(epoch) }

// Wall converts a reading of Now to the time of day.
func Wall(t time.Duration) time.Time { return time.Now().Add(t - Now()).Round(0) }

// A Request is one turn of the schedule.
type Request struct {
	Due      time.Duration // latency runs from here
	Sent     time.Duration // the timeout runs from here
	Target   int           // an index into the Service's Targets
	Measured bool
}

// An Event is something worth counting that ends no request.
type Event int

// The events.
const (
	Dialled      Event = iota
	LateReply          // to a query that was already counted as lost
	StrayReply         // to no query of ours, or not a reply at all
	DroppedReply       // it came, and our own socket had no room for it
)

// A Sink hears from a Client, on the goroutine that calls the Client.
type Sink interface {
	Done(Request, loadresult.Outcome)
	Note(Event)
}

// A Client carries requests for one goroutine. Each request that it is given
// ends in one call of Sink.Done, unless the client is closed first.
type Client interface {
	// Ready reports whether there is room for a request to the target.
	Ready(target int) bool
	Send(Request)
	// Wait returns once it has dealt with something, or at until.
	Wait(until time.Duration)
	// Expire gives up on the requests that were sent before the given time.
	Expire(sentBefore time.Duration)
	Close()
}

// A Service is a destination that has been resolved and is ready for load.
type Service struct {
	Protocol    string
	Targets     []string // names that are fit to show; several may be equal
	Connections int      // the cap that suits the protocol, if the user sets none
	NewClient   func(Limits, Sink) (Client, error)
}

// Limits are one client's share of what the plan allows.
type Limits struct {
	Connections int
	Spread      bool // the user chose that number, so it is used even where one connection would do
	Clients     int  // of a closed loop
}
