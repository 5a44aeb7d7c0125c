package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A goroutine is what the analysis knows of a live goroutine, beyond the
// scheduler's state. Its memory is used again for the next goroutine in its slot.
type goroutine struct {
	life
	// path is its own critical path, up to since. Where it waited for another
	// goroutine, it holds a copy of that one's. Its start may have been let go.
	path    critpath.Path
	request request
	// branches are its request's.
	branches []critpath.Branch
}

// life is the part of a goroutine's state that starts from zero.
type life struct {
	slot exectrace.Slot
	id   uint64

	observer bool // it does lagwhy's recording
	created  bool // in the trace
	served   bool // it has begun a request in the trace
	// Since it last blocked, it has created a goroutine, or woken one that was idle.
	spawned, delegated bool
	byTimer            bool // a timer created it, as time.AfterFunc does
	accepts            bool // it starts the goroutines of requests
	accepted           bool // such a goroutine started it
	// watcher says that it only watches for a client hanging up. Half of a
	// server's events are these goroutines', and no path needs them.
	watcher bool
	idling  bool // as a worker of the collector, it marks only for want of other work

	born, since time.Duration
	runningAt   time.Duration // when it got its processor
	wokeAt      time.Duration
	cutAt       time.Duration // when its present wait began, if that is one of the cuts; else 0
	limit       int           // the length at which its path is next shortened

	at      *site // where it last blocked, was preempted or made a system call
	group   *Group
	creator *site
	entry   *site // where it began, if it was created in the trace

	owner       *goroutine // whose request it was created for
	ownerSerial uint64

	child   *goroutine // the latest that it has created since it last woke,
	childID uint64     // while this is still its ID

	seenAt time.Duration // when it was last caught running,
	seenIn *site         // and where

	callState
	holdState
	loopState
	regions int
}

// goroutine returns the live goroutine in a slot, or nil.
func (a *analysis) goroutine(slot exectrace.Slot) *goroutine {
	if !a.machine.Goroutines[slot].Live {
		return nil
	}
	return a.goroutines[slot]
}

func (a *analysis) state(g *goroutine) *sched.Goroutine { return &a.machine.Goroutines[g.slot] }

func (a *analysis) newGoroutine(e *exectrace.Event) *goroutine {
	a.goroutines = sched.Grown(a.goroutines, int(e.Target))
	g := a.goroutines[e.Target]
	if g == nil {
		g = new(goroutine)
		a.goroutines[e.Target] = g
	}
	g.life = life{}
	g.slot, g.id, g.since, g.born, g.at, g.limit = e.Target, e.Value, a.now, a.now, a.nowhere, shortestPath
	g.path, g.request.phase = g.path[:0], noRequest
	return g
}

func (a *analysis) introduce(e *exectrace.Event) {
	g := a.newGoroutine(e)
	g.born, g.since, g.runningAt, g.at = 0, 0, a.now, a.site(e.TargetStack)
	g.watcher = g.at.entry == known.Watcher
	a.identify(g, g.at)
}

func (a *analysis) create(e *exectrace.Event) {
	entry, from := a.site(e.TargetStack), a.site(e.Stack)
	parent := a.goroutine(e.G)
	if parent != nil {
		a.observe(parent, from, e.Kind)
	}
	if entry.entry == known.Watcher && int(e.Target) < len(a.goroutines) && a.goroutines[e.Target] != nil && a.goroutines[e.Target].watcher {
		return // the slot's last goroutine was one too, and nothing else is read of a watcher
	}
	g := a.newGoroutine(e)
	if g.watcher = entry.entry == known.Watcher; g.watcher {
		return
	}
	g.created, g.creator, g.byTimer = true, from, parent == nil || from.traits.Any(known.Deadline)
	g.entry = entry
	a.identify(g, entry)
	if parent != nil {
		a.inherit(g, parent, entry)
	}
	if group := g.group; group != nil {
		group.Created++
		if g.owner != nil {
			group.FromRequests++
		}
		// Recording may be the first to start a function that the program starts too.
		if group.Creator == nil && !g.creator.traits.Any(known.Footprint) {
			group.Creator = g.creator.stack
		}
	}
	// A server inside another's handler, as gRPC is through ServeHTTP, only helps that request.
	if entry.entry != known.NoRole && g.owner == nil {
		a.beginEntryRequest(g, entry)
	}
}

// inherit gives a new goroutine what it has from its parent.
func (a *analysis) inherit(g, parent *goroutine, entry *site) {
	if !g.creator.foreign && parent.creator != nil {
		g.creator = parent.creator
	}
	g.observer = g.observer || parent.observing()
	g.accepted = parent.accepts
	owner := parent.serving()
	if entry.entry != known.NoRole && (owner == nil || owner.request.loop != nil) {
		parent.accepts = true
		return
	}
	if parent.spawned, parent.child, parent.childID = true, g, g.id; owner != nil {
		g.owner, g.ownerSerial = owner, owner.request.serial
		if entry.entry == known.Request {
			owner.request.server = entry.server
		}
	}
	// Somebody may have been waiting for the parent, and be woken by the child.
	if (owner != parent || parent.request.loop != nil) && !g.observer {
		a.settle(parent)
		a.copyForChild(g, parent)
	}
}

// identify learns what kind of goroutine g is from one of its stacks.
func (a *analysis) identify(g *goroutine, s *site) {
	if g.group == nil && s.group != nil {
		g.group = s.group
		g.group.Seen++
		// One that only calls into the recording, as main or a connection's may, goes on to do the user's work.
		g.observer = known.OfFunction(s.group.Function).Any(known.Footprint)
	}
}

// serving returns the goroutine of the request that g works for, while that request lasts.
func (g *goroutine) serving() *goroutine {
	if g.request.phase >= candidate {
		return g
	}
	if o := g.owner; o != nil && o.request.serial == g.ownerSerial && o.request.phase >= candidate {
		return o
	}
	return nil
}

func (g *goroutine) observing() bool {
	return g.observer || (g.request.phase != noRequest && g.request.observer)
}

// workingSince returns when g began its present job, as far as the trace shows.
func (g *goroutine) workingSince() time.Duration {
	if g.request.phase != noRequest {
		return g.request.start
	}
	return g.born
}
