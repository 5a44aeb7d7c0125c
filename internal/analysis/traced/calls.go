package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/known"
)

// This file counts calls. A call is a question sent and the first wait for its
// answer, so one long reply that is read in many pieces is one call.

// callState follows a goroutine's use of sockets.
type callState struct {
	sent    bool // it has asked, and has yet to look for the answer
	replies bool // its present system call or wait is that first look
	dials   bool // it waits for a connection that it has begun to open
	writes  bool // it has written to a socket, so it is no connection's reader
	// polledAt is when the network last woke it, and readAt when it last read a socket.
	polledAt, readAt time.Duration

	label   *string      // from lagwhy run, of the calls that it makes
	labelIn known.Caller // from this function, through this kind of client
}

func (a *analysis) noteSyscall(g *goroutine, at *site) {
	g.replies = false
	switch t := at.traits; {
	case t.Any(known.Connect):
		a.noteDial(g)
	case t.Any(known.Accept):
		g.accepts = true
	case !t.Any(known.Socket):
		// A database inside the process is asked through C. The first place that a query enters stands for it.
		if t.Any(known.Query) {
			p := a.placeOf(at)
			if p.opens == nil {
				p.opens = at
			}
			g.replies = p.opens == at
		}
	case t.Any(known.Write):
		g.writes = true
		g.sent = g.sent || (!t.Any(known.ReadsReply|known.Handshake) && (at.role < known.Writes || at.role > known.Replied))
	case t.Any(known.Read):
		g.readAt, g.replies, g.sent = a.now, g.sent, false
	}
}

// noteWaking takes waking another goroutine for asking, as it is in a client that has one to write for it.
func (g *goroutine) noteWaking(at *site) {
	g.sent = g.sent || (at.traits.Any(known.ChanSend|known.Select|known.Signal) && !at.traits.Any(known.ReadsReply) && !at.releases && !g.writes)
}

// readsForOthers reports whether g is the reader of a connection through which other goroutines call.
func (a *analysis) readsForOthers(g *goroutine, at *site) bool {
	return at.traits.Any(known.ConnReader) || (g.readAt > 0 && !g.writes && g.owner == nil && (g.request.phase == noRequest || g.request.loop != nil))
}

// callCause returns the cause of g's present system call, or of its wait for the network.
func (a *analysis) callCause(g *goroutine, activity critpath.Activity) *critpath.Cause {
	at, reply := g.at, g.replies
	g.replies = false
	switch {
	case g.labelAt(at) != nil:
		return a.cause(causeKey{activity: activity, at: at, reply: reply, label: g.label})
	case !reply:
		return a.plain(activity, at)
	case at.reply[activity] == nil:
		at.reply[activity] = a.cause(causeKey{activity: activity, at: at, reply: true})
	}
	return at.reply[activity]
}

// labelAt returns the label of the call that g is making at a site, or nil.
func (g *goroutine) labelAt(at *site) *string {
	if g.label != nil && g.labelIn == at.calledBy() {
		return g.label
	}
	return nil
}
