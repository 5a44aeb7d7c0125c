package collect

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A recorder saves evidence that takes time to make.
type recorder struct {
	what string
	kind capture.Kind
	step time.Duration // lengths are multiples of this
	// piece records for one length. It calls begun once the target has answered.
	piece func(ctx context.Context, length time.Duration, begun func()) error
}

// errEnough ends a recorder that has all that it may keep.
var errEnough = errors.New("enough recorded")

// startRecordings starts the trace, the CPU profile and the agent's metrics.
// For a program that is being held, it returns once they have begun.
func (c *collection) startRecordings(group *sync.WaitGroup, end time.Time) {
	room := c.options.MaxTrace
	recorders := []recorder{
		{"the execution trace", capture.Trace, 100 * time.Millisecond, func(ctx context.Context, length time.Duration, begun func()) error {
			return c.recordTrace(ctx, length, begun, &room)
		}},
		{"the CPU profile", capture.CPU, time.Second, c.recordCPU},
	}
	if c.offer.agent {
		recorders = append(recorders, recorder{"runtime metrics", capture.Metrics, time.Second, c.recordMetrics})
	}
	var starting sync.WaitGroup
	for _, r := range recorders {
		starting.Add(1)
		begun := sync.OnceFunc(starting.Done)
		group.Go(func() {
			defer begun()
			c.recordUntil(end, r, begun)
		})
	}
	if c.Release != nil {
		starting.Wait()
	}
}

// recordUntil covers the time until end: in one piece if the server allows it, and otherwise in several.
func (c *collection) recordUntil(end time.Time, r recorder, begun func()) {
	// The agent can be told to finish early. Any other target can only be hung up on.
	ctx := c.running
	if c.offer.agent {
		ctx = c.usable
	}
	asked := c.options.Duration
	if c.options.openEnded() && !c.offer.agent {
		asked = time.Second // hanging up would lose the end of it
	}
	longest, pieces := asked, 0
	for length := longest; length > 0; length = min(longest, time.Until(end).Round(r.step)) {
		began := time.Now()
		limited, cancel := context.WithTimeout(ctx, length+replyLimit)
		err := r.piece(limited, length, begun)
		stalled := limited.Err() != nil
		cancel()
		if err == nil {
			if pieces++; length == c.options.Duration || c.wanted.Err() != nil {
				break
			}
			continue
		}
		if errors.Is(err, errEnough) {
			break
		}
		if ctx.Err() != nil || c.lost(err) {
			if len(c.capture.Of(r.kind)) == 0 {
				c.miss(r.what, errors.New("the window was cut short before any of it had arrived"))
			}
			break
		}
		switch {
		case failedAs(err, tooLong):
			longest = (length / 2).Truncate(r.step)
		case failedAs(err, broken) && !stalled:
			// Middleware that hides the connection keeps pprof from extending the deadline.
			// The cut shows only at the next write, which for a trace is up to a second later.
			longest = (min(time.Since(began), length) / 3).Truncate(r.step)
			err = &Failure{Cause: "the server closed the connection, as it does when its WriteTimeout is shorter than the window", Next: ownServer}
		default:
			longest = 0
		}
		if longest == 0 || time.Until(end).Round(r.step) <= 0 {
			if len(c.capture.Of(r.kind)) > 0 {
				r.what = "the rest of " + r.what
			}
			c.miss(r.what, err)
			break
		}
	}
	if pieces > 0 && longest > 0 && longest < asked {
		c.capture.Warn("%s is in pieces of %s with gaps between them, to stay within the server's WriteTimeout: %s",
			r.what, units.Duration(longest), ownServer)
	}
}

func (c *collection) requestRecording(ctx context.Context, endpoint string, length time.Duration) (*http.Response, error) {
	endpoint += fmt.Sprintf("seconds=%g", length.Seconds())
	if c.offer.agent {
		endpoint += "&capture"
	}
	return c.Target.Request(ctx, http.MethodGet, endpoint)
}

func (c *collection) recordCPU(ctx context.Context, length time.Duration, begun func()) error {
	taken := time.Now()
	response, err := c.requestRecording(ctx, "profile?", length)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	begun()
	data, err := c.Target.readAll(response.Body)
	if err == nil {
		err = c.Target.checkProfile("profile", data)
	}
	if err == nil {
		c.capture.Add(capture.Part{Name: c.name("cpu", ".pprof"), Kind: capture.CPU, Taken: taken}, data)
	}
	return err
}

// recordTrace saves at most *room bytes, and takes what it saved from *room.
func (c *collection) recordTrace(ctx context.Context, length time.Duration, begun func(), room *int64) error {
	taken := time.Now()
	response, err := c.requestRecording(ctx, "trace?", length)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	begun()
	body := bufio.NewReaderSize(response.Body, 64<<10)
	head, err := body.Peek(len("go 1.26 trace\x00\x00\x00"))
	if err != nil && !errors.Is(err, io.EOF) {
		return c.Target.connectionFailure(err)
	}
	if !bytes.HasPrefix(head, []byte("go 1.")) {
		return c.Target.contentFailure("trace", "a trace", head)
	}
	part := capture.Part{Name: c.name("trace", ".out"), Kind: capture.Trace, Taken: taken}
	size, err := c.spool(part, io.LimitReader(body, *room))
	if *room -= size; *room == 0 {
		c.capture.Warn("the trace was stopped at its limit of %s, after %s of %s: raise --max-trace-mb to keep more",
			units.Bytes(float64(c.options.MaxTrace)), units.Duration(time.Since(c.capture.Start)), units.Duration(c.options.Duration))
		return errEnough
	}
	return err
}

func (c *collection) recordMetrics(ctx context.Context, length time.Duration, begun func()) error {
	const fewestReadings, mostReadings = 4, 200
	taken, interval := time.Now(), max(min(time.Second, length/fewestReadings), length/mostReadings)
	if c.options.openEnded() {
		interval = time.Second
	}
	response, err := c.requestRecording(ctx, fmt.Sprintf("../lagwhy/metrics?interval=%g&", interval.Seconds()), length)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	begun()
	part := capture.Part{Name: c.name("metrics", ".jsonl"), Kind: capture.Metrics, Taken: taken}
	_, err = c.spool(part, io.LimitReader(response.Body, sizeLimit))
	return err
}

// spool saves a reply as it comes, and tells a failing disk from a failing connection.
func (c *collection) spool(part capture.Part, body io.Reader) (int64, error) {
	size, err := c.capture.Spool(part, body)
	if errors.As(err, new(*fs.PathError)) {
		return size, &Failure{Cause: err.Error(), Next: "free some space, or point TMPDIR at another folder"}
	}
	if err != nil {
		return size, c.Target.connectionFailure(err)
	}
	return size, nil
}
