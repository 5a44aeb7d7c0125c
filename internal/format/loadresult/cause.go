package loadresult

import (
	"slices"
)

// A Cause says why a request got no reply. Saved results hold these words, so
// they never change, and never hold anything that a user or a server wrote.
type Cause string

// The causes.
const (
	Timeout        Cause = "timed out"
	ConnectTimeout Cause = "timed out connecting"
	BodyTimeout    Cause = "timed out in the reply"
	Lost           Cause = "lost"
	Refused        Cause = "connection refused"
	Unreachable    Cause = "host unreachable"
	Reset          Cause = "connection reset"
	Closed         Cause = "connection closed before a reply"
	CutShort       Cause = "reply cut short"
	StreamReset    Cause = "stream reset"
	StreamRefused  Cause = "stream refused"
	Malformed      Cause = "malformed reply"
	TLS            Cause = "TLS failed"
	Redirects      Cause = "too many redirects"
	Other          Cause = "connection failed"
	NoRoom         Cause = "never sent: every connection was busy"
	Behind         Cause = "never sent: the generator fell behind"
	NoDescriptors  Cause = "never sent: the generator ran out of descriptors"
	NoPorts        Cause = "never sent: the generator ran out of ports"
	BadValue       Cause = "never sent: a value did not fit its field"
)

// GivenUp reports whether the request was still waiting when it was counted,
// so that its latency is a lower bound.
func (c Cause) GivenUp() bool {
	return slices.Contains([]Cause{Timeout, ConnectTimeout, BodyTimeout, Lost, NoRoom}, c)
}

// Ours reports whether the generator is at fault, and not the server.
func (c Cause) Ours() bool { return c == Behind || c == NoDescriptors || c == NoPorts || c == BadValue }

// Unsent reports whether the request was never tried on the network.
func (c Cause) Unsent() bool { return c == NoRoom || c.Ours() }
