package exectrace

// applyCycle applies the start or end of a collection, which wait their turn
// in a sequence of their own.
func (d *decoder) applyCycle(t *thread, args arguments) bool {
	if d.gcKnown && args[0] != d.gcSeq+1 || !d.gcKnown && t.kind == wireGCEnd {
		return false
	}
	was := d.collecting
	d.gcKnown, d.gcSeq, d.collecting = true, args[0], t.kind != wireGCEnd
	switch {
	case was == d.collecting:
		d.tick(t.time)
	case was:
		d.begin(t, GCEnd)
	default:
		e := d.begin(t, GCBegin)
		e.Stack, e.Clipped = d.gen.stack(args[1]), t.kind == wireGCActive
	}
	return true
}

// describe translates the events that never wait. It returns one of Kind 0 for
// an event that tells nothing new, such as a range restated in each generation.
func (d *decoder) describe(t *thread, args arguments) Event {
	e := Event{G: t.g, P: t.p}
	switch t.kind {
	case wireGomaxprocs:
		e.Kind, e.Value, e.Stack = Gomaxprocs, min(args[0], MaxProcs), d.gen.stack(args[1])
		return e
	case wireHeapGoal:
		e.Kind, e.Value = HeapGoal, args[0]
		return e
	case wireSweepActive, wireSweepBegin, wireSweepEnd:
		return d.describeSweep(t.kind, e, args)
	case wireAssistActive:
		e.G, e.P, e.Clipped = d.goroutines.find(args[0]), NoProc, true
	}
	if e.G == NoGoroutine {
		return Event{}
	}
	g := &d.goroutines.slots[e.G]
	switch t.kind {
	case wirePauseBegin:
		e.Kind, e.Text, e.Stack = edge(&g.pausing, true, PauseBegin), d.gen.text(args[0]), d.gen.stack(args[1])
	case wirePauseEnd:
		e.Kind = edge(&g.pausing, false, PauseEnd)
	case wireAssistActive:
		e.Kind = edge(&g.assisting, true, AssistBegin)
	case wireAssistBegin:
		e.Kind, e.Stack = edge(&g.assisting, true, AssistBegin), d.gen.stack(args[0])
	case wireAssistEnd:
		e.Kind = edge(&g.assisting, false, AssistEnd)
	case wireLabel:
		e.Kind, e.Text = Label, d.gen.text(args[0])
	case wireTaskBegin:
		e.Kind, e.Value, e.Parent, e.Text, e.Stack = TaskBegin, args[0], args[1], d.gen.text(args[2]), d.gen.stack(args[3])
	case wireTaskEnd:
		e.Kind, e.Value, e.Stack = TaskEnd, args[0], d.gen.stack(args[1])
	case wireRegionBegin:
		e.Kind, e.Value, e.Text, e.Stack = RegionBegin, args[0], d.gen.text(args[1]), d.gen.stack(args[2])
	case wireRegionEnd:
		e.Kind, e.Value, e.Text, e.Stack = RegionEnd, args[0], d.gen.text(args[1]), d.gen.stack(args[2])
	case wireLog:
		e.Kind, e.Value, e.Text, e.Stack = Log, args[0], d.gen.text(args[1]), d.gen.stack(args[3])
		e.Parent = d.gen.tables.message(d.gen.string(args[2]))
	}
	return e
}

func (d *decoder) describeSweep(kind byte, e Event, args arguments) Event {
	if kind == wireSweepActive {
		e.G, e.P, e.Clipped = NoGoroutine, procOrNone(args[0]), true
	}
	if e.P == NoProc || int(e.P) >= len(d.procs) {
		return Event{}
	}
	if kind == wireSweepBegin {
		e.Stack = d.gen.stack(args[0])
	}
	if sweeping := &d.procs[e.P].sweeping; kind == wireSweepEnd {
		e.Kind = edge(sweeping, false, SweepEnd)
	} else {
		e.Kind = edge(sweeping, true, SweepBegin)
	}
	return e
}

// edge sets whether a range is open, and returns kind if that is a change.
func edge(open *bool, to bool, kind Kind) Kind {
	if *open == to {
		return 0
	}
	*open = to
	return kind
}
