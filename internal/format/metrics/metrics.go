// Package metrics reads the agent's readings of runtime/metrics: one JSON object a line.
package metrics

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

const lineLimit = 1 << 20

// A File is the readings of one process, by runtime/metrics name, such as "/gc/heap/live:bytes".
// A name that the program's Go release lacks is absent.
type File struct {
	Series     map[string]Series
	Histograms map[string][]Histogram // in time order; each counts from the start of the process
	Warnings   []string
}

// A Series is the values of one metric, in time order.
type Series []Point

// A Point is one value of a metric.
type Point struct {
	Time  time.Time
	Value float64
}

// Change returns the last value minus the first, and the time between them.
func (s Series) Change() (float64, time.Duration) {
	if len(s) == 0 {
		return 0, 0
	}
	first, last := s[0], s[len(s)-1]
	return last.Value - first.Value, last.Time.Sub(first.Time)
}

// A Histogram is the buckets of a distribution that hold anything, in rising order.
type Histogram struct {
	Time    time.Time
	Buckets []Bucket
}

// A Bucket counts values from Low up to High. An open-ended bucket has its one edge as both.
type Bucket struct {
	Low, High float64
	Count     int64
}

// Change returns what a histogram gained between its first reading and its last.
func (f *File) Change(name string) Histogram {
	all := f.Histograms[name]
	if len(all) == 0 {
		return Histogram{}
	}
	return all[len(all)-1].Since(all[0])
}

// Since returns what h holds that earlier did not.
func (h Histogram) Since(earlier Histogram) Histogram {
	had := map[[2]float64]int64{}
	for _, b := range earlier.Buckets {
		had[[2]float64{b.Low, b.High}] = b.Count
	}
	gained := Histogram{Time: h.Time}
	for _, b := range h.Buckets {
		if b.Count -= had[[2]float64{b.Low, b.High}]; b.Count > 0 {
			gained.Buckets = append(gained.Buckets, b)
		}
	}
	return gained
}

// Count returns how many values h holds.
func (h Histogram) Count() (n int64) {
	for _, b := range h.Buckets {
		n += b.Count
	}
	return n
}

// Quantile returns the high edge of the bucket that holds quantile q, or 0 if h is empty.
func (h Histogram) Quantile(q float64) (edge float64) {
	left := q * float64(h.Count())
	for _, b := range h.Buckets {
		edge = b.High
		if left -= float64(b.Count); left <= 0 {
			break
		}
	}
	return edge
}

// Read reads a stream of readings. Damaged lines, such as the last of a process that died, become a warning.
func Read(r io.Reader) (*File, error) {
	f := &File{Series: map[string]Series{}, Histograms: map[string][]Histogram{}}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, lineLimit)
	good, damaged := 0, 0
	for lines.Scan() {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var reading struct {
			Time       time.Time
			Values     map[string]float64
			Histograms map[string][][3]float64
		}
		if json.Unmarshal(lines.Bytes(), &reading) != nil || reading.Time.IsZero() || reading.Values == nil {
			damaged++
			continue
		}
		good++
		for name, value := range reading.Values {
			f.Series[name] = append(f.Series[name], Point{reading.Time, value})
		}
		for name, buckets := range reading.Histograms {
			h := Histogram{Time: reading.Time}
			for _, b := range buckets {
				h.Buckets = append(h.Buckets, Bucket{b[0], b[1], int64(b[2])})
			}
			f.Histograms[name] = append(f.Histograms[name], h)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("reading runtime metrics: %w", err)
	}
	if good == 0 {
		return nil, errors.New("it holds no whole reading of runtime metrics")
	}
	if damaged > 0 {
		f.Warnings = append(f.Warnings, "left out "+units.Plural(damaged, "damaged reading")+" of runtime metrics")
	}
	return f, nil
}
