package timeline

import (
	"io"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// A ProfileKind names a profile derived from a trace, as go tool trace -pprof does.
type ProfileKind string

// The derived profiles.
const (
	NetProfile     ProfileKind = "net"     // waiting for the network
	SyncProfile    ProfileKind = "sync"    // waiting on locks and channels
	SyscallProfile ProfileKind = "syscall" // in system calls
	SchedProfile   ProfileKind = "sched"   // waiting for a processor, by the stack that made the goroutine runnable
)

// ProfileKinds lists the derived profiles.
var ProfileKinds = []ProfileKind{NetProfile, SyncProfile, SyscallProfile, SchedProfile}

// Positions in ProfileKinds, after one for waits that no profile has.
const (
	noProfile uint8 = iota
	inNet
	inSync
	inSyscall
	inSched
)

// Profiles reads a trace and returns its derived profiles. Each has the count
// and the delay of the waits that ended within the trace. As in go tool trace,
// a goroutine's waits count from when it first runs.
func Profiles(file *io.SectionReader) (map[ProfileKind]*profile.Profile, error) {
	reader, err := exectrace.NewReader(file)
	if err != nil {
		return nil, err
	}
	d := &delays{reader: reader, waits: make([]wait, 1), reasons: map[exectrace.StringID]uint8{}, first: -1}
	if err := each(reader.Next, d.add); err != nil {
		return nil, err
	}
	profiles := map[ProfileKind]*profile.Profile{}
	for i, kind := range ProfileKinds {
		profiles[kind] = d.profile(d.sums[i+1])
	}
	return profiles, nil
}

type delays struct {
	reader      *exectrace.Reader
	waits       []wait // by slot
	reasons     map[exectrace.StringID]uint8
	sums        [inSched + 1][][2]int64 // count and delay, by stack
	first, last int64
}

type wait struct {
	since   int64
	stack   exectrace.StackID
	profile uint8
	hasRun  bool
}

func (d *delays) add(batch []exectrace.Event) bool {
	if d.last = batch[len(batch)-1].Time; d.first < 0 {
		d.first = batch[0].Time
	}
	for i := range batch {
		switch e := &batch[i]; e.Kind {
		case exectrace.GoStatus, exectrace.GoCreate:
			d.waits = grown(d.waits, int(e.Target))
			w := wait{since: e.Time, stack: e.TargetStack, hasRun: e.State == exectrace.Running || e.State == exectrace.Syscall}
			if e.State == exectrace.Syscall {
				w.profile = inSyscall
			}
			d.waits[e.Target] = w
		case exectrace.GoStart, exectrace.GoDestroy:
			d.turn(e.G, e, noProfile)
			d.waits[e.G].hasRun = true
		case exectrace.GoStop:
			d.turn(e.G, e, inSched)
		case exectrace.GoBlock:
			d.turn(e.G, e, d.profileOf(e.Text))
		case exectrace.GoUnblock:
			d.turn(e.Target, e, inSched)
		case exectrace.SyscallBegin:
			d.turn(e.G, e, inSyscall)
		case exectrace.SyscallEnd:
			if e.State == exectrace.Runnable {
				d.turn(e.G, e, inSched)
			} else {
				d.turn(e.G, e, noProfile)
			}
		}
	}
	return true
}

func (d *delays) turn(slot exectrace.Slot, e *exectrace.Event, next uint8) {
	w := &d.waits[slot]
	if w.profile != noProfile && w.hasRun {
		sums := &d.sums[w.profile]
		if int(w.stack) >= len(*sums) {
			*sums = grown(*sums, int(w.stack))
		}
		(*sums)[w.stack][0]++
		(*sums)[w.stack][1] += e.Time - w.since
	}
	w.since, w.stack, w.profile = e.Time, e.Stack, next
}

func (d *delays) profileOf(text exectrace.StringID) uint8 {
	kind, ok := d.reasons[text]
	if !ok {
		switch reason := d.reader.String(text); {
		case waitFor(reason) == Network:
			kind = inNet
		case waitFor(reason) == Channel || strings.HasPrefix(reason, "sync"):
			kind = inSync
		}
		d.reasons[text] = kind
	}
	return kind
}

func (d *delays) profile(sums [][2]int64) *profile.Profile {
	p := &profile.Profile{
		Kind:    profile.Other,
		Types:   []profile.SampleType{{Name: "contentions", Unit: "count"}, {Name: "delay", Unit: "nanoseconds"}},
		Default: 1, Period: 1, Duration: time.Duration(d.last - d.first), Warnings: d.reader.Warnings(),
	}
	p.Time, _ = d.reader.WallClock(d.first)
	indexes := map[stack.Frame]int32{}
	for id, sum := range sums {
		if sum[0] == 0 {
			continue
		}
		sample := profile.Sample{Values: []int64{sum[0], sum[1]}}
		for _, frame := range d.reader.Stack(exectrace.StackID(id)) {
			index, ok := indexes[frame]
			if !ok {
				index = int32(len(p.Frames))
				p.Frames, indexes[frame] = append(p.Frames, profile.Frame{Frame: frame}), index
			}
			sample.Stack = append(sample.Stack, index)
		}
		p.Samples = append(p.Samples, sample)
	}
	return p
}
