package diagnosis

import (
	"cmp"

	"github.com/lagwhy/lagwhy/internal/analysis/retention"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/code/syntax"
	"github.com/lagwhy/lagwhy/internal/report"
)

// withHolders adds the holders, if there are any, to a section that may be nil.
func (r *Result) withHolders(section *report.Memory) *report.Memory {
	all := r.Evidence.Holders
	if all == nil {
		return section
	}
	// Without a window, the walk is the one figure of what is in use: a heap profile only samples it.
	if section = cmp.Or(section, &report.Memory{}); r.Evidence.Window == 0 || section.InUse == 0 {
		section.InUse = all.Reachable
	}
	last := r.Evidence.Inspections[len(r.Evidence.Inspections)-1]
	section.Held = &report.Held{
		Reachable: all.Reachable, Other: all.Reachable, Live: all.Live, Remainder: all.Remainder,
		Seconds: round(all.Span.Seconds()), Pause: ms(last.Pause),
	}
	if all.Compared {
		section.Held.Growth = &all.Gain
	}
	// Finding a declaration takes parsing its package, which the smallest are not worth.
	const mostDeclared = 40
	for i, h := range all.Holders {
		holder := r.holder(&h)
		if all.Compared {
			holder.Growth = &h.Gain
		}
		if i < mostDeclared {
			holder.Declared = r.declared(h.Name())
		}
		section.Holders = append(section.Holders, holder)
		section.Held.Other -= h.Bytes
	}
	return section
}

func (r *Result) holder(h *retention.Holder) report.Holder {
	out := report.Holder{
		Path: h.Path, Name: h.ShortPath(), Type: h.Type, Bytes: h.Bytes, Objects: h.Objects, Entries: h.Entries,
		Spare: h.Spare, Pinned: h.Pinned, InRequest: h.InRequest,
	}
	for _, g := range stack.GroupBy(h.Allocated, func(s stack.Stack) (stack.Frame, bool) { return s.Culprit(), true }) {
		out.AllocatedIn = append(out.AllocatedIn, report.HolderSite{Frame: r.frame(g.Key), Bytes: int64(g.Weight)})
	}
	return out
}

// declared returns the line that declares a name. Without source, that is known only of a function's variable.
func (r *Result) declared(name syntax.Name) *report.Frame {
	if frame, found := syntax.Declared(r.Source, name); found {
		out := r.frame(frame)
		out.Source = r.Evidence.Line(frame)
		return &out
	} else if name.Line > 0 {
		return new(r.frame(stack.Frame{Function: name.String(), File: name.File, Line: name.Line}))
	}
	return nil
}
