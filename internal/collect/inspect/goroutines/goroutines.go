// Package goroutines describes the goroutines of a snapshot: their stacks, what they wait for, and which can never wake.
package goroutines

import (
	"context"
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/program"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// Describe fills in the goroutines and objects of in, and returns the addresses of the objects.
// It names objects as their waiters do.
func Describe(ctx context.Context, s *snapshot.Snapshot, stacks *Stacks, in *inspection.Inspection) (addresses []uint64, err error) {
	type identity struct {
		address uint64
		kind    inspection.Kind
	}
	reader, objects := snapshot.NewWaits(s), map[identity]int{}
	var stuck []waiter
	in.Goroutines = make([]inspection.Goroutine, len(s.Goroutines))
	for i, g := range s.Goroutines {
		out := &in.Goroutines[i]
		*out = inspection.Goroutine{ID: g.ID, State: g.State, Reason: g.Reason, Waited: g.Waited, Locked: g.Locked, Broken: g.Broken, Parent: g.Parent}
		out.Stack, out.Elided = stacks.ofGoroutine(g)
		out.System = isSystem(s, g)
		if site := s.SiteAt(g.CreatedAt); site != nil && g.ID != 1 {
			out.Creator = inspection.Frame(site.Calls[0].Frame)
		}

		waits, complete := reader.Of(g)
		queued := complete && !g.Unsettled && !strings.HasSuffix(g.Reason, "(durable)") // in a synctest bubble, time is not ours to judge
		for _, wait := range waits {
			key := identity{wait.Address, wait.Kind}
			if _, known := objects[key]; !known {
				objects[key] = len(objects)
			}
			out.Waits = append(out.Waits, inspection.Wait{Object: objects[key], Op: wait.Op})
			queued = queued && wait.Queued
		}
		if queued || strings.HasSuffix(g.Reason, "(nil chan)") || g.Reason == emptySelect {
			stuck = append(stuck, waiter{i, waits})
		}
	}
	addresses, in.Objects = make([]uint64, len(objects)), make([]inspection.Object, len(objects))
	for object, i := range objects {
		addresses[i], in.Objects[i] = object.address, reader.State(object.address, object.kind)
	}
	findMentions(s, in, addresses)

	switch {
	case s.Program.Minor > program.Newest:
		in.Unproved = fmt.Sprintf("%s is newer than this lagwhy: upgrade lagwhy", s.Program.Version)
	case s.Blind:
		in.Unproved = "the registers of a running thread could not be read: try again"
	default:
		for _, i := range neverWoken(ctx, s, stuck) {
			in.Goroutines[i].Endless = s.Goroutines[i].Reason != emptySelect
		}
	}
	return addresses, ctx.Err()
}

const emptySelect = "select (no cases)"

// isSystem reports whether the runtime started g for itself, and it is not running the program's code.
func isSystem(s *snapshot.Snapshot, g *snapshot.Goroutine) bool {
	site := s.SiteAt(g.Start)
	if site == nil {
		return false
	}
	if name := site.Declared.Function; !strings.HasPrefix(name, "runtime.") || name == "runtime.main" || name == "runtime.corostart" {
		return false
	}
	for frame := range s.Frames(g) { // a finalizer, or a callback from C
		if name := frame.Calls[0].Function; !frame.Plumbing && strings.Contains(name, ".") && !strings.HasPrefix(name, "unique.") {
			return false
		}
	}
	return true
}
