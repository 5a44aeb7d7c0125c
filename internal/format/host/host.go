// Package host reads samples of Linux's counters about a process: one JSON
// object a line, each holding the text of the files that have changed.
package host

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// A File is the host through a window. A series is empty where the counter could not be read.
type File struct {
	Start, End time.Time
	CPUs       int // that the process may run on

	CPU                Series // seconds used by the process
	Resident           Series // bytes
	Anonymous          Series // the resident bytes that no file backs
	Threads            Series
	DiskRead, DiskSent Series // bytes

	Descriptors     Series
	DescriptorLimit float64            // 0 if unknown
	DescriptorKinds map[string]float64 // file, socket, pipe and other, at the last census

	UDPDrops        Series // at the process's own sockets
	AcceptQueue     Series // the longest of its own listeners'
	ListenOverflows Series // in its network namespace

	// Seconds of the whole machine's processors.
	MachineTotal, MachineBusy, Stolen, DiskWait Series
	// Seconds in which some task on the machine waited for each.
	CPUPressure, MemoryPressure, IOPressure Series
	DiskFree, DiskSize                      float64 // bytes, where the process's working directory is

	SawCgroup bool
	Quotas    []*Quota       // of its cgroup and that one's ancestors, innermost first
	Memory    []*MemoryLimit // likewise

	Warnings []string

	drops map[string]float64 // by socket
}

// A Quota is a cgroup's limit on CPU time.
type Quota struct {
	Allowed, Period           time.Duration
	Periods, ThrottledPeriods Series
	Throttled                 Series // seconds, summed over processors
}

// Cores returns the processors' worth of time that the quota allows.
func (q *Quota) Cores() float64 { return float64(q.Allowed) / float64(q.Period) }

// A MemoryLimit is a cgroup's limit on memory.
type MemoryLimit struct {
	Bytes float64
	Used  Series // bytes, without the file cache that is reclaimed first
	Hits  Series // times that the limit made the kernel reclaim
	Kills Series
}

// A Point is one value of a counter.
type Point struct {
	Time  time.Time
	Value float64
}

// A Series is the values of one counter, in time order.
type Series []Point

// Last returns the last value, or 0.
func (s Series) Last() float64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].Value
}

// Peak returns the largest value, or 0.
func (s Series) Peak() (peak float64) {
	for _, p := range s {
		peak = max(peak, p.Value)
	}
	return peak
}

// Gain returns how much a counter rose, or 0.
func (s Series) Gain() float64 {
	if len(s) == 0 {
		return 0
	}
	return max(s.Last()-s[0].Value, 0)
}

// Span returns the time from the first value to the last.
func (s Series) Span() time.Duration {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].Time.Sub(s[0].Time)
}

// Rate returns the gain in a second, or 0.
func (s Series) Rate() float64 {
	if s.Span() <= 0 {
		return 0
	}
	return s.Gain() / s.Span().Seconds()
}

const (
	maxLine = 4 << 20
	// maxFiles and maxFile are several times what a sampler writes. Every file is parsed again at each reading.
	maxFiles, maxFile = 256, 64 << 10
	maxLevels         = 16
)

type reading struct {
	Time  time.Time         `json:"time"`
	Full  bool              `json:"full"`
	Files map[string]string `json:"files"`
}

// Recognise reports whether head, the first bytes of a file, is host samples.
func Recognise(head []byte) bool {
	first, _, _ := strings.Cut(string(head), "\n")
	return strings.HasPrefix(first, "{") && strings.Contains(first, `"files":`) && strings.Contains(first, `"process/stat":`)
}

// Read reads a stream of readings. Damaged lines, such as the last of a process that died, become a warning.
func Read(r io.Reader) (*File, error) {
	f := &File{drops: map[string]float64{}}
	current, levels, damaged := files{}, levels{map[int]*Quota{}, map[int]*MemoryLimit{}}, 0
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var now reading
		if json.Unmarshal(lines.Bytes(), &now) != nil || now.Time.IsZero() {
			damaged++
			continue
		}
		for name, text := range now.Files {
			if _, known := current[name]; (known || len(current) < maxFiles) && len(text) <= maxFile {
				current[name] = text
			}
		}
		if !now.Time.After(f.End) {
			continue // the clock was set back
		}
		f.Start, f.End = cmp.Or(f.Start, now.Time), now.Time
		f.CPU.add(now.Time, current.processCPU())
		if now.Full {
			f.readProcess(now.Time, current)
			f.readMachine(now.Time, current)
			f.readSockets(now.Time, now.Files["sockets"], current)
		}
		levels.read(now, current)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("the host's samples cannot be read (%w): take the capture again", err)
	}
	if len(f.CPU) == 0 {
		return nil, errors.New("holds no sample of the host: take the capture again")
	}
	if damaged > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("has %s, left out", units.Plural(damaged, "damaged line")))
	}
	_, f.SawCgroup = current["cgroup/0/cpu.stat"]
	f.Quotas, f.Memory = inOrder(levels.quotas), inOrder(levels.memory)
	return f, nil
}

func inOrder[T any](byLevel map[int]T) (list []T) {
	for _, level := range slices.Sorted(maps.Keys(byLevel)) {
		list = append(list, byLevel[level])
	}
	return list
}
