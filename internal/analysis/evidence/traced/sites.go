package traced

import (
	"cmp"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A site is a distinct stack, with all that the analysis asks of it worked out once.
type site struct {
	stack    stack.Stack
	traits   known.Traits
	own      bool // has the user's code on it
	foreign  bool // has code outside the standard library on it
	releases bool
	group    *Group
	handler  *handler
	depth    int // of the handler
	stage    stage

	causes   [Activities]*Cause // of time spent here with nobody to blame
	lastHold hold               // the latest long hold of the lock that is waited for here
	ended    endedWaits
	samples  [2]int64 // in requests, and outside them
	assist   int64
}

func (a *analysis) site(id exectrace.StackID) *site {
	if int(id) < len(a.sites) && a.sites[id] != nil {
		return a.sites[id]
	}
	return a.newSite(id)
}

func (a *analysis) newSite(id exectrace.StackID) *site {
	frames := a.source.Stack(id)
	s := &site{stack: frames, traits: known.Of(frames), foreign: frames.CulpritIndex() >= 0, releases: known.Releases(frames)}
	_, s.own = frames.Caller()
	s.stage = stageOf(s.traits)
	if root := known.Root(frames); root != "" {
		s.group = a.group(root)
	}
	if frame, depth := known.Handler(frames); depth > 0 && !mayLackItsCaller(frames, depth) {
		s.handler, s.depth = a.handler(frame.Function), depth
		s.handler.noteCallers(frames[len(frames)-depth+1:])
	}
	for int(id) >= len(a.sites) {
		a.sites = append(a.sites, nil)
	}
	a.sites[id] = s
	return s
}

// mayLackItsCaller reports whether the frame at depth was interrupted where it ran. The tracer follows
// frame pointers, so if that function had set up no frame, the real handler is missing from the stack.
func mayLackItsCaller(frames stack.Stack, depth int) bool {
	i := len(frames) - depth
	return i > 0 && frames[i-1].Function == "runtime.asyncPreempt"
}

// A causeKey identifies a Cause.
type causeKey struct {
	at, via, by *site
	doing       *Cause
	reason      exectrace.StringID
	activity    Activity
	blocker     Blocker
}

// maxCauses bounds memory on a trace with endless combinations of stacks.
// Past it, a new cause keeps only its activity and its place.
const maxCauses = 100_000

func (a *analysis) cause(key causeKey) *Cause {
	if c := a.causes[key]; c != nil {
		return c
	}
	if plain := (causeKey{activity: key.activity, at: key.at}); len(a.causes) >= maxCauses && key != plain {
		return a.cause(plain)
	}
	c := &Cause{Activity: key.activity, Blocker: key.blocker, Doing: key.doing, Serial: len(a.summary.Causes), key: key}
	if key.at != nil {
		c.At, c.Traits = key.at.stack, key.at.traits
	}
	if key.via != nil {
		c.Via = key.via.stack
		c.Traits |= key.via.traits
	}
	if key.by != nil {
		c.By = key.by.stack
	}
	if key.reason != 0 {
		c.Reason = a.source.String(key.reason)
	}
	a.causes[key] = c
	a.summary.Causes = append(a.summary.Causes, c)
	return c
}

// plain returns the cause of time spent at s with nobody to blame.
func (a *analysis) plain(activity Activity, s *site) *Cause {
	if s.causes[activity] == nil {
		s.causes[activity] = a.cause(causeKey{activity: activity, at: s})
	}
	return s.causes[activity]
}

// A reason is why a goroutine blocked, as far as the analysis cares.
type reason uint8

const (
	unread reason = iota
	onOther
	onNetwork
	onSleep
	onSync
	onSend
	onSelect
	onChannel // a receive, or a sync.Cond
	onCollector
	onPreemption
)

func (a *analysis) reason(id exectrace.StringID) reason {
	if int(id) < len(a.reasons) && a.reasons[id] != unread {
		return a.reasons[id]
	}
	return a.readReason(id)
}

func (a *analysis) readReason(id exectrace.StringID) reason {
	for int(id) >= len(a.reasons) {
		a.reasons = append(a.reasons, unread)
	}
	a.reasons[id] = cmp.Or(reasons[a.source.String(id)], onOther)
	return a.reasons[id]
}

var reasons = map[string]reason{
	"network":                      onNetwork,
	"sleep":                        onSleep,
	"sync":                         onSync,
	"chan send":                    onSend,
	"select":                       onSelect,
	"chan receive":                 onChannel,
	"sync.(*Cond).Wait":            onChannel,
	"GC mark assist wait for work": onCollector,
	"wait until GC ends":           onCollector,
	"GC weak to strong wait":       onCollector,
	"preempted":                    onPreemption,
}
