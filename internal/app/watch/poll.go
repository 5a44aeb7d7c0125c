package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/metrics"
)

const (
	pollLimit     = 3 * time.Second  // after which a silent target is a gap
	snapshotLimit = 20 * time.Second // for a profile, from a service that may be overloaded
	replyLimit    = 64 << 20
	retryEvery    = time.Second
)

// A subject is the process that answers at the target, and the way to poll it.
type subject struct {
	name    string
	process capture.Process
	agent   bool
	pid     int // 0 unless it is on this machine
	source  source
}

// A source gives a process's figures without stopping its world.
type source interface {
	name() string
	read(ctx context.Context) (totals, error)
}

// totals are what a source says at one moment.
type totals struct {
	gauges        []value
	counters      map[Figure]counter
	pauses, waits *metrics.Histogram // since the process started; nil if not given
	raw           []byte             // the agent's own line
	replaced      bool               // the process is known to be a new one
	rest          time.Duration      // the least time until the next poll, for a source that is costly
}

// A counter is a sum since the process started, and a clock in seconds as of which it holds.
type counter struct {
	sum, clock float64
	grade      grade
}

func wallClock() float64 { return time.Since(epoch).Seconds() }

var epoch = time.Now()

// fetch returns a whole reply.
func fetch(ctx context.Context, target *collect.Target, endpoint string, limit time.Duration) ([]byte, http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	response, err := target.Request(ctx, http.MethodGet, endpoint)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, replyLimit+1))
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("%s broke off its reply", target)
	case len(data) > replyLimit:
		return nil, nil, fmt.Errorf("%s sent more than %s in one reply", target, units.Bytes(replyLimit))
	}
	return data, response.Header, nil
}

// connect finds out what answers at the target, and chooses the best source of its figures.
func (w *Watcher) connect(ctx context.Context, first bool) (subject, error) {
	target := w.options.Target
	if err := target.Check(ctx); err != nil {
		return subject{}, err
	}
	var s subject
	index, header, _ := fetch(ctx, target, "", snapshotLimit) // a service may serve no index
	if s.agent = header.Get("X-Lagwhy-Agent") != ""; s.agent {
		data, _, err := fetch(ctx, target, "../lagwhy/info", snapshotLimit)
		if err != nil {
			return subject{}, err
		}
		var info struct {
			capture.Process
			Name string `json:"name"`
		}
		if err := json.Unmarshal(data, &info); err != nil {
			return subject{}, fmt.Errorf("%s has an agent whose description cannot be read: %w", target, err)
		}
		s.name, s.process, s.source = info.Name, info.Process, agentSource{target}
	} else {
		// A catch-all route would not send this header.
		if data, header, _ := fetch(ctx, target, "cmdline", snapshotLimit); header.Get("X-Content-Type-Options") != "" {
			program, _, _ := strings.Cut(string(data), "\x00")
			s.name = programName(program)
		}
		var err error
		if s.source, err = w.findPrometheus(ctx); err != nil && first {
			return subject{}, err
		}
		if s.source == nil {
			s.source = &pprofSource{target: target, indexed: indexRow.Match(index), streaming: w.streaming}
		}
	}
	s.findLocally(target)
	return s, nil
}

// programName leaves out the arguments of a program that sets its own title: they can hold secrets.
func programName(argument string) string {
	argument, _, _ = strings.Cut(argument, " -")
	name, _, _ := strings.Cut(path.Base(strings.ReplaceAll(argument, `\`, "/")), " ")
	return name
}

// poll reads the source at each interval, and connects afresh after a failure or a restart.
func (w *Watcher) poll(ctx context.Context) {
	s := locked(w, func() subject { return w.subject })
	var last totals
	// After a restart, a Prometheus endpoint may come up later than pprof.
	const lookEvery = 10 * time.Second
	var lookAgain time.Time
	for wait := time.Duration(0); sleep(ctx, wait); {
		asked := time.Now()
		if _, scraped := s.source.(*prometheusSource); scraped {
			lookAgain = asked.Add(lookEvery)
		} else if !lookAgain.IsZero() && asked.After(lookAgain) {
			lookAgain = asked.Add(lookEvery)
			if better, _ := w.findPrometheus(ctx); better != nil && !s.agent {
				s.source = better
				w.setSubject(s)
			}
		}
		now, err := s.source.read(ctx)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			s.addLocalFigures(&now)
		}
		if err != nil || now.replaced || now.fellFrom(last) {
			s, last, wait = w.reconnect(ctx, s, asked, err), totals{counters: last.counters}, 0
			if err == nil || s.pid != 0 || s.agent {
				last.counters = nil // the restart, if it was one, has been noted
			}
			continue
		}
		interval := max(w.options.Interval, now.rest)
		values := now.since(last)
		for i := range values {
			values[i].at, values[i].lasts = time.Now(), max(values[i].lasts, 2*interval+pollLimit)
		}
		w.endGap()
		w.keepReading(now.raw)
		w.observe(ctx, values)
		last, wait = now, interval-time.Since(asked)
	}
}

// reconnect waits for the target to answer again. Without a cause, it is known to have restarted.
func (w *Watcher) reconnect(ctx context.Context, old subject, since time.Time, cause error) subject {
	if cause != nil {
		w.beginGap(since, cause)
	}
	for wait := cause != nil; !wait || sleep(ctx, retryEvery); wait = true {
		s, err := w.connect(ctx, false)
		if err != nil {
			continue
		}
		w.setSubject(s)
		if cause == nil || !s.process.Started.Equal(old.process.Started) || (s.pid != old.pid && s.pid != 0 && old.pid != 0) {
			w.noteRestart()
		}
		return s
	}
	return old
}

func (w *Watcher) setSubject(s subject) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subject = s
}

// fellFrom reports whether a sum is less than it was, as happens only when the process is a new one.
func (t totals) fellFrom(last totals) bool {
	for figure, c := range t.counters {
		// The rough CPU figure is a difference of estimates, which can fall.
		if old, ok := last.counters[figure]; ok && c.grade == old.grade && c.sum < old.sum && (figure != CPU || c.grade == exact) {
			return true
		}
	}
	return false
}

// since returns the gauges, and what the counters and histograms gained.
func (t totals) since(last totals) []value {
	values := slices.Clone(t.gauges)
	for figure, c := range t.counters {
		if old, ok := last.counters[figure]; ok && c.grade == old.grade && c.clock > old.clock {
			v := value{figure: figure, amount: max(c.sum-old.sum, 0) / (c.clock - old.clock), grade: c.grade}
			if c.grade == rough {
				v.lasts = betweenCollections
			}
			values = append(values, v)
		}
	}
	if t.pauses != nil && last.pauses != nil {
		longest := 0.0
		for _, bucket := range t.pauses.Since(*last.pauses).Buckets {
			longest = max(longest, bucket.Low) // so that no trigger fires on a pause below its limit
		}
		values = append(values, value{figure: Pause, amount: longest})
	}
	if t.waits != nil && last.waits != nil {
		values = append(values, value{figure: Scheduler, amount: t.waits.Since(*last.waits).Quantile(0.99)})
	}
	return values
}

// betweenCollections is a little more than the runtime lets pass without one.
const betweenCollections = 150 * time.Second
