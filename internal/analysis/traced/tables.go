package traced

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// tables give each distinct stack, cause, handler and label one value for the whole trace.
type tables struct {
	sites    []*site // by stack ID
	nowhere  *site   // the empty stack
	places   map[string]*place
	causes   map[causeKey]*critpath.Cause
	keys     []causeEntry // by the cause's ID
	handlers map[string]*handler
	unnamed  *handler
	labels   map[string]*string
	names    map[string]string // of tasks and regions, as they are and without their data
}

func (a *analysis) initTables() {
	a.places, a.causes = map[string]*place{}, map[causeKey]*critpath.Cause{}
	a.handlers, a.labels, a.names = map[string]*handler{}, map[string]*string{}, map[string]string{}
	a.unnamed, a.nowhere = a.handler("", ""), a.site(0)
}

// A site is a distinct stack, with all that the analysis asks of it worked out once.
type site struct {
	stack  stack.Stack
	traits known.Traits
	role   known.Role
	// entry is the role of a goroutine that starts here. server is that of role, or else of entry.
	entry  known.Role
	server *known.Server

	foreign     bool   // it has code outside the standard library on it
	application string // the innermost function of an application on it, or ""
	releases    bool   // it gives something back to a pool
	group       *Group
	handler     *handler
	depth       int // of the dispatch to the handler, from the goroutine's first function

	// These are set when first needed.
	place   *place
	caller  *known.Caller
	fetches *bool

	plain [critpath.Activities]*critpath.Cause // of time spent here with nobody to blame
	reply [critpath.Activities]*critpath.Cause // the same, as a call's first wait for its answer

	queue    critpath.Blocker // what a wait here has been found to be for, if a pool or a consumer
	lastHold hold             // the latest long hold of the lock that is waited for here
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

// calledBy returns the application's function and the client that are making a call here.
func (s *site) calledBy() known.Caller {
	if s.caller == nil {
		s.caller = new(known.CallerOf(s.stack))
	}
	return *s.caller
}

// mayWaitForWork reports whether a loop could wait for its work here.
func (s *site) mayWaitForWork() bool {
	if s.fetches == nil {
		s.fetches = new(s.application != "" && known.MayWaitForWork(s.stack))
	}
	return *s.fetches
}

func (a *analysis) newSite(id exectrace.StackID) *site {
	frames := a.source.Stack(id)
	s := &site{stack: frames, traits: known.Of(frames), foreign: frames.CulpritIndex() >= 0, releases: known.Releases(frames)}
	if i := slices.IndexFunc(frames, known.Application); i >= 0 {
		s.application = frames[i].Function
	}
	s.role, s.server = known.RoleOf(frames)
	if root := known.Root(frames); root != "" {
		s.group = a.group(root)
		if entry, server := known.EntryRole(root); server != nil {
			if s.entry = entry; s.server == nil {
				s.server = server
			}
		}
	}
	if i, dispatch := known.Handler(frames); i >= 0 && !mayLackItsCaller(frames, i) {
		s.handler, s.depth = a.handler(frames[i].Function, ""), len(frames)-dispatch
		s.handler.noteCallers(frames[dispatch+1:])
	}
	a.sites = sched.Grown(a.sites, int(id))
	a.sites[id] = s
	return s
}

// mayLackItsCaller reports whether frame i was interrupted where it ran. The tracer follows frame
// pointers, so if that function had set up no frame, the real handler is missing from the stack.
func mayLackItsCaller(frames stack.Stack, i int) bool {
	return i > 0 && frames[i-1].Function == "runtime.asyncPreempt"
}

// A causeKey identifies a cause. Its fields are those of critpath.Cause, and site may be nil.
type causeKey struct {
	at, site, via, by *site
	doing             *critpath.Cause
	label             *string
	reason            exectrace.StringID
	activity          critpath.Activity
	blocker           critpath.Blocker
	reply, shared     bool
}

// A causeEntry is a cause's key, and what the cause last became on a waiter's path.
type causeEntry struct {
	causeKey
	lastRelay relay
	relayed   *critpath.Cause
}

// maxCauses bounds memory on a trace with endless combinations of stacks.
// Past it, a new cause keeps only its activity and its place.
const maxCauses = 100_000

func (a *analysis) cause(key causeKey) *critpath.Cause {
	if c := a.causes[key]; c != nil {
		return c
	}
	if plain := (causeKey{activity: key.activity, at: key.at}); len(a.causes) >= maxCauses && key != plain {
		return a.cause(plain)
	}
	c := &critpath.Cause{
		Activity: key.activity, Blocker: key.blocker, Doing: key.doing, Reply: key.reply, Shared: key.shared,
		Reason: a.source.String(key.reason), ID: len(a.keys),
	}
	for _, part := range [...]struct {
		from *site
		to   *stack.Stack
	}{{key.at, &c.At}, {key.via, &c.Via}, {key.innermost(), &c.Site}} {
		if part.from != nil {
			*part.to, c.Traits = part.from.stack, c.Traits|part.from.traits
		}
	}
	if key.by != nil {
		c.By = key.by.stack
	}
	if key.label != nil {
		c.Label = *key.label
	}
	a.causes[key], a.keys, a.summary.Causes = c, append(a.keys, causeEntry{causeKey: key}), append(a.summary.Causes, c)
	return c
}

// innermost returns the site that becomes the cause's Site.
func (k *causeKey) innermost() *site {
	switch {
	case k.site != nil:
		return k.site
	case k.via != nil:
		return k.via
	}
	return k.at
}

// dropIdleCauses leaves the summary only the causes that have any time in it, with new IDs.
// Those of the requests that were not sampled may be most, and every later stage would pay for them.
func (a *analysis) dropIdleCauses() {
	s := &a.summary
	used := make([]bool, len(s.Causes))
	use := func(c *critpath.Cause) {
		for ; c != nil; c = c.Doing {
			used[c.ID] = true
		}
	}
	for _, r := range slices.Concat(s.Requests, s.Jobs) {
		for i := range r.Path {
			use(r.Path[i].Cause)
		}
	}
	for _, c := range s.Causes {
		if c.OutsideCount > 0 || c.Held > 0 {
			use(c)
		}
	}
	s.Causes = slices.DeleteFunc(s.Causes, func(c *critpath.Cause) bool { return !used[c.ID] })
	for id, c := range s.Causes {
		c.ID = id
	}
}

// plain returns the cause of time spent at s with nobody to blame.
func (a *analysis) plain(activity critpath.Activity, s *site) *critpath.Cause {
	if s.plain[activity] == nil {
		s.plain[activity] = a.cause(causeKey{activity: activity, at: s})
	}
	return s.plain[activity]
}

// maxLabels bounds memory where queries are built with their values in them. Later ones have no label.
const maxLabels = 2000

func (a *analysis) label(text string) *string {
	if a.labels[text] == nil && len(a.labels) < maxLabels {
		a.labels[text] = &text
	}
	return a.labels[text]
}
