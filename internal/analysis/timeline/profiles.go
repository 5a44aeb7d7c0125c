package timeline

import (
	"io"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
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
	d := &delays{reader: reader}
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
	reader  *exectrace.Reader
	machine *sched.Machine
	hasRun  []bool                  // by slot
	sums    [inSched + 1][][2]int64 // count and delay, by stack
}

func (d *delays) add(batch []exectrace.Event) bool {
	if d.machine == nil {
		d.machine = sched.New(d.reader, batch[0].Time)
	}
	for i := range batch {
		e := &batch[i]
		ended := d.machine.Step(e)
		switch {
		case e.Kind == exectrace.GoStatus || e.Kind == exectrace.GoCreate:
			d.hasRun = sched.Grown(d.hasRun, int(e.Target))
			d.hasRun[e.Target] = e.State == exectrace.Running || e.State == exectrace.Syscall
		case ended != nil:
			if d.hasRun[ended.Slot] {
				d.count(ended)
			}
			d.hasRun[ended.Slot] = d.hasRun[ended.Slot] || e.Kind == exectrace.GoStart
		}
	}
	return true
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
		d.sums[kind] = sched.Grown(d.sums[kind], int(at))
		d.sums[kind][at][0]++
		d.sums[kind][at][1] += s.End - s.Since
	}
}

func (d *delays) profile(sums [][2]int64) *profile.Profile {
	p := &profile.Profile{
		Kind:    profile.Other,
		Types:   []profile.SampleType{{Name: "contentions", Unit: "count"}, {Name: "delay", Unit: "nanoseconds"}},
		Default: 1, Period: 1, Duration: time.Duration(d.machine.Now), Warnings: d.reader.Warnings(),
	}
	p.Time, _ = d.reader.WallClock(d.machine.Origin)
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
