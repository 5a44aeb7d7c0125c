package timeline

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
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

// SampleProfile has the CPU samples that a trace gets while a CPU profile runs. It does not say how often they were taken.
const SampleProfile ProfileKind = "cpu"

// ProfileKinds lists the profiles of waits.
var ProfileKinds = []ProfileKind{NetProfile, SyncProfile, SyscallProfile, SchedProfile}

// Positions in ProfileKinds, after one for waits that no profile has.
const (
	noProfile uint8 = iota
	inNet
	inSync
	inSyscall
	inSched
	inSamples
)

// Profile reads a trace and returns a derived profile. One of waits has the count
// and the delay of those that ended within the trace. As in go tool trace,
// a goroutine's waits count from when it first runs.
func Profile(file *io.SectionReader, kind ProfileKind) (*profile.Profile, error) {
	reader, err := exectrace.NewReader(file)
	if err != nil {
		return nil, err
	}
	d := &delays{reader: reader}
	var machine *sched.Machine
	err = each(reader.Next, func(batch []exectrace.Event) bool {
		if machine == nil {
			machine = sched.New(reader, batch[0].Time)
		}
		for i := range batch {
			d.add(&batch[i], machine.Step(&batch[i]))
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	d.origin, d.duration = machine.Origin, machine.Now
	return d.profile(kind), nil
}

type delays struct {
	reader           *exectrace.Reader
	origin, duration int64
	hasRun           []bool                    // by slot
	sums             [inSamples + 1][][2]int64 // count and delay, by stack
}

// add takes an event, and the segment that it ended or nil.
func (d *delays) add(e *exectrace.Event, ended *sched.Segment) {
	switch {
	case ended != nil:
		if d.hasRun[ended.Slot] {
			d.count(ended)
		}
		d.hasRun[ended.Slot] = d.hasRun[ended.Slot] || e.Kind == exectrace.GoStart
	case e.Kind == exectrace.GoStatus || e.Kind == exectrace.GoCreate:
		d.hasRun = sched.Grown(d.hasRun, int(e.Target))
		d.hasRun[e.Target] = e.State == exectrace.Running || e.State == exectrace.Syscall
	case e.Kind == exectrace.CPUSample:
		d.charge(inSamples, e.Stack, 0)
	}
}

func (d *delays) count(s *sched.Segment) {
	kind, at := noProfile, s.Stack
	switch s.Activity {
	case sched.Network:
		kind = inNet
	case sched.Sync, sched.Channel:
		kind = inSync
	case sched.GCWait, sched.Waiting:
		// go tool trace goes by the runtime's word, which the collector's semaphores and synctest share.
		if strings.HasPrefix(d.reader.String(s.Reason), "sync") {
			kind = inSync
		}
	case sched.Syscall:
		kind = inSyscall
	case sched.Runnable:
		// Only a goroutine that was stopped has a reason, and its own stack then stands for the waker's.
		if kind = inSched; s.Reason == 0 {
			at = s.WakerStack
		}
	}
	if kind != noProfile {
		d.charge(kind, at, s.End-s.Since)
	}
}

func (d *delays) charge(kind uint8, at exectrace.StackID, delay int64) {
	d.sums[kind] = sched.Grown(d.sums[kind], int(at))
	d.sums[kind][at][0]++
	d.sums[kind][at][1] += delay
}

func (d *delays) profile(kind ProfileKind) *profile.Profile {
	p := &profile.Profile{
		Kind:    profile.Other,
		Types:   []profile.SampleType{{Name: "contentions", Unit: "count"}, {Name: "delay", Unit: "nanoseconds"}},
		Default: 1, Period: 1,
	}
	sums := d.sums[slices.Index(ProfileKinds, kind)+1]
	if kind == SampleProfile {
		p, sums = &profile.Profile{Kind: profile.CPU, Types: []profile.SampleType{{Name: "samples", Unit: "count"}}}, d.sums[inSamples]
	}
	p.Duration, p.Warnings = time.Duration(d.duration), d.reader.Warnings()
	p.Time, _ = d.reader.WallClock(d.origin)
	var places, frames []int32 // places are one more than the indexes into p.Frames, by FrameID
	count := 0
	for _, sum := range sums {
		count += int(min(sum[0], 1))
	}
	p.Samples = make([]profile.Sample, 0, count)
	for id := range sums {
		if sums[id][0] == 0 {
			continue
		}
		frames = frames[:0]
		for frame := range d.reader.FrameIDs(exectrace.StackID(id)) {
			if places = sched.Grown(places, int(frame)); places[frame] == 0 {
				p.Frames = append(p.Frames, profile.Frame{Frame: d.reader.Frame(frame)})
				places[frame] = int32(len(p.Frames))
			}
			frames = append(frames, places[frame]-1)
		}
		p.Samples = append(p.Samples, profile.Sample{Stack: slices.Clone(frames), Values: slices.Clone(sums[id][:len(p.Types)])})
	}
	return p
}
