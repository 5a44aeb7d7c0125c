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
	"net/http/httptrace"
	"sync"
	"sync/atomic"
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

// alignment is the most by which the trace may miss either end of the window.
const alignment = 250 * time.Millisecond

// startTrace returns once the trace has begun, or cannot. A load whose window
// opened sooner could see a stall for which there is no evidence.
func (c *collection) startTrace(group *sync.WaitGroup, w *sharedWindow) {
	sent, room := make(chan struct{}), c.options.MaxTrace
	noteSent := sync.OnceFunc(func() { close(sent) })
	hooks := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { noteSent() }}
	begun := c.startRecorder(group, w, recorder{"the execution trace", capture.Trace, 100 * time.Millisecond,
		func(ctx context.Context, length time.Duration, begun func()) error {
			defer noteSent()
			return c.recordTrace(httptrace.WithClientTrace(ctx, hooks), length, begun, &room)
		}})
	if c.offer.agent {
		c.await(c.running, begun, "the execution trace", patience)
	} else if c.options.Load != nil {
		// net/http/pprof sends nothing for the first second. A server that has
		// answered a later request has begun on this one.
		const headStart = 10 * time.Millisecond
		defer c.tellIfSlow().Stop()
		if closedWithin(c.running, sent, replyLimit) && !closedWithin(c.running, begun, headStart) {
			c.answersBefore(c.running, begun, ping)
		}
	}
}

// startProfiles starts the CPU profile and the agent's metrics.
// For a program that is being held, it returns once they have begun.
func (c *collection) startProfiles(group *sync.WaitGroup, w *sharedWindow) {
	all := []<-chan struct{}{c.startRecorder(group, w, recorder{"the CPU profile", capture.CPU, time.Second, c.recordCPU})}
	if c.offer.agent {
		all = append(all, c.startRecorder(group, w, recorder{"runtime metrics", capture.Metrics, time.Second, c.recordMetrics}))
	}
	for _, begun := range all {
		if c.Release != nil {
			<-begun
		}
	}
}

// startRecorder returns a channel that is closed once the target has answered or refused.
func (c *collection) startRecorder(group *sync.WaitGroup, w *sharedWindow, r recorder) <-chan struct{} {
	begun := make(chan struct{})
	group.Go(func() { c.cover(w, r, sync.OnceFunc(func() { close(begun) })) })
	return begun
}

// cover records the window: in one piece if the server allows it, and otherwise in several.
func (c *collection) cover(w *sharedWindow, r recorder, begun func()) {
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
	for length := longest; length > 0; length = min(longest, time.Until(w.end()).Round(r.step)) {
		began := time.Now()
		err := c.recordPiece(ctx, r, length, begun)
		if begun(); err == nil {
			if pieces++; time.Until(w.end()) < alignment || c.wanted.Err() != nil {
				break
			}
			continue
		}
		if errors.Is(err, errEnough) {
			break
		}
		if ctx.Err() != nil || c.lost(err) {
			if len(c.capture.Of(r.kind)) == 0 {
				c.miss(r.what, r.kind, errors.New("the window was cut short before any of it had arrived"))
			}
			break
		}
		switch took := time.Since(began); {
		case failedAs(err, tooLong):
			longest = (length / 2).Truncate(r.step)
		case failedAs(err, broken) && took < length+replyLimit:
			// Middleware that hides the connection keeps pprof from extending the deadline.
			// The cut shows only at the next write, which for a trace is up to a second later.
			longest = (min(took, length) / 3).Truncate(r.step)
			err = &Failure{Cause: "the server closed the connection, as it does when its WriteTimeout is shorter than the window", Next: ownServer}
		default:
			longest = 0
		}
		if longest == 0 || time.Until(w.end()).Round(r.step) <= 0 {
			if len(c.capture.Of(r.kind)) > 0 {
				r.what = "the rest of " + r.what
			}
			c.miss(r.what, r.kind, err)
			break
		}
	}
	if pieces > 0 && longest > 0 && longest < asked {
		c.capture.Warn("%s is in pieces of %s with gaps between them, to stay within the server's WriteTimeout: %s",
			r.what, units.Duration(longest), ownServer)
	}
}

// recordPiece records for one length, and hangs up on an endpoint that then neither ends nor sends.
func (c *collection) recordPiece(ctx context.Context, r recorder, length time.Duration, begun func()) (err error) {
	ctx, hangUp := context.WithTimeout(ctx, length+replyLimit)
	defer hangUp()
	began, done := time.Now(), make(chan struct{})
	go func() {
		defer close(done)
		err = r.piece(ctx, length, begun)
	}()
	for ended := closedWithin(ctx, done, length); !ended && ctx.Err() == nil; {
		before := c.received.Load()
		if ended = c.await(ctx, done, r.what, patience); !ended && ctx.Err() == nil && c.received.Load() == before {
			hangUp()
			<-done
			return c.Target.hung(time.Since(began))
		}
	}
	<-done
	return err
}

// A countedBody adds what is read from it to a sum.
type countedBody struct {
	io.ReadCloser
	sum *atomic.Int64
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.sum.Add(int64(n))
	return n, err
}

func (c *collection) requestRecording(ctx context.Context, endpoint string, length time.Duration) (*http.Response, error) {
	endpoint += fmt.Sprintf("seconds=%g", length.Seconds())
	if c.offer.agent {
		endpoint += "&capture"
	}
	response, err := c.Target.Request(ctx, http.MethodGet, endpoint)
	if err == nil {
		response.Body = countedBody{response.Body, &c.received}
	}
	return response, err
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
	if !c.offer.agent {
		ctx = Guarded(ctx)
	}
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
		c.fallShort(capture.EvidenceMissing, "the trace was stopped at its limit of %s, after %s of %s: raise --max-trace-mb to keep more",
			units.Bytes(float64(c.options.MaxTrace)), units.Duration(time.Since(taken)), units.Duration(c.options.Duration))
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
