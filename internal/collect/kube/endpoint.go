package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// An Endpoint is one pod's profiles. Its Target works between Open and Close.
type Endpoint struct {
	Pod
	Target *collect.Target

	mu      sync.Mutex
	chosen  int // the port; 0 while it is closed
	forward *forward
}

// Endpoint makes no connection. pprofURL, if set, is a template of where the profiles are, as seen from inside the pod.
func (p Pod) Endpoint(pprofURL string, access collect.Access) (*Endpoint, error) {
	base := p.base()
	if pprofURL != "" {
		base = strings.NewReplacer(":{port}", "", "{host}", "localhost").Replace(pprofURL)
		if !strings.Contains(base, "://") {
			base = "http://" + base
		}
		if u, err := url.Parse(base); err == nil {
			p.port = cmp.Or(u.Port(), p.port)
		}
	}
	e := &Endpoint{Pod: p}
	var err error
	e.Target, err = collect.NewTunnel(scheme+"pod/"+p.Name(), base, access, e.dial)
	return e, err
}

// tryLimit is how long a port has to show that it serves profiles, when there are others to try.
const tryLimit = 5 * time.Second

// Open finds the port that serves profiles, and forwards it.
func (e *Endpoint) Open(ctx context.Context) error {
	if why := e.object.notRunning(e.object.resolve(e.port)); why != "" {
		return &collect.Failure{Cause: e.Target.String() + " " + why, Next: "see kubectl describe pod " + e.Name()}
	}
	ports, err := e.candidates()
	if err != nil {
		return fmt.Errorf("%s: %w", e.Target, err)
	}
	var tried []string
	var likeliest error // of the first port on which something listens
	for _, port := range ports {
		f, err := e.choose(port)
		if err == nil {
			err = f.await(ctx)
		}
		if err != nil {
			e.Close()
			return err
		}
		limited, cancel := context.WithCancel(ctx)
		if len(ports) > 1 {
			defer time.AfterFunc(tryLimit, cancel).Stop()
		}
		err = e.Target.Check(limited)
		if cancel(); err == nil {
			return nil
		}
		refused := f.refused(ctx)
		if e.Close(); ctx.Err() != nil {
			return collect.ErrInterrupted
		}
		if tried = append(tried, strconv.Itoa(port)); !refused && likeliest == nil {
			likeliest = fmt.Errorf("on port %d, %w", port, err)
		}
	}
	failure := fmt.Sprintf("%s serves no profiles on %s: give the port as in k8s:pod/%s:6060", e.Target, strings.Join(tried, ", "), e.Name())
	switch {
	case likeliest == nil && e.port != "":
		return &collect.Failure{Cause: fmt.Sprintf("%s has nothing listening on port %s", e.Target, tried[0]), Next: "give the port of its pprof endpoints, or leave it out to have it looked for"}
	case likeliest == nil:
		return errors.New(failure)
	case e.port != "":
		return likeliest
	}
	return fmt.Errorf("%s; %w", failure, likeliest)
}

// refused reports whether a connection that has just failed did so because nothing listens in the pod.
func (f *forward) refused(ctx context.Context) bool {
	select {
	case <-f.ended:
	case <-ctx.Done():
	case <-time.After(200 * time.Millisecond):
	}
	return strings.Contains(strings.ToLower(f.said.String()), "connection refused")
}

// notRunning says why the container behind a port cannot answer, or returns "".
func (p *pod) notRunning(port int) string {
	status := p.statusOf(p.containerOf(port).Name)
	why := ""
	switch state := status.State; {
	case state.Waiting != nil:
		why = state.Waiting.Reason
	case state.Terminated != nil:
		why = "ended"
	case p.Status.Phase != "Running":
		why = cmp.Or(p.Status.Reason, p.Status.Phase, "Pending")
	default:
		return ""
	}
	if exit := p.facts(port).LastExit; exit != (capture.Exit{}) {
		why += "; " + describeExit(exit)
	}
	return "is not running (" + why + ")"
}

func describeExit(exit capture.Exit) string {
	if exit.OOMKilled {
		return "it was killed for want of memory"
	}
	return fmt.Sprintf("it exited with status %d", exit.Status)
}

func (e *Endpoint) choose(port int) (*forward, error) {
	e.mu.Lock()
	e.chosen = port
	e.mu.Unlock()
	return e.running()
}

// running returns the forward, which it starts again if kubectl has ended.
func (e *Endpoint) running() (*forward, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.chosen == 0 {
		return nil, net.ErrClosed
	}
	if e.forward == nil || e.forward.hasEnded() {
		f, err := e.startForward(e.chosen)
		if err != nil {
			return nil, err
		}
		e.forward = f
	}
	return e.forward, nil
}

func (e *Endpoint) dial(ctx context.Context) (net.Conn, error) {
	for again := true; ; again = false {
		f, err := e.running()
		if err == nil {
			err = f.await(ctx)
		}
		if errors.Is(err, errNotFound) {
			err = &collect.Failure{Cause: e.Target.String() + " has been deleted", Next: "name a pod that exists, or its workload"}
		}
		if err != nil {
			return nil, err
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", f.address)
		if err == nil || !again || ctx.Err() != nil {
			return conn, err
		}
		f.stop() // it had stopped listening, and was about to end
	}
}

// Port returns the port that Open found.
func (e *Endpoint) Port() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.chosen
}

// Close ends the forward.
func (e *Endpoint) Close() {
	e.mu.Lock()
	f := e.forward
	e.chosen, e.forward = 0, nil
	e.mu.Unlock()
	if f != nil {
		f.stop()
	}
}

// Window is collect.Window on the pod, which is open, with Describe.
func (e *Endpoint) Window(ctx context.Context, options collect.Options) (*capture.Capture, error) {
	options.Target = e.Target
	c, err := collect.Window(ctx, options)
	if c != nil {
		e.Describe(ctx, c)
	}
	return c, err
}

// Describe adds to a capture what Kubernetes knows of the pod, and what became of it meanwhile.
// It is called before Close. If the pod cannot be read again, what Find read stands.
func (e *Endpoint) Describe(ctx context.Context, c *capture.Capture) {
	// The kubelet takes a moment to report an exit.
	const readLimit, lookAgain, looks = 10 * time.Second, time.Second, 4
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	ended, fate := capture.HasShortfall(c.Shortfalls, capture.TargetEnded), ""
	c.Pod = e.object.facts(e.Port())
	for look := 1; fate == ""; look++ {
		now := new(pod)
		err := e.client.get(ctx, now, string(Pods), e.Name())
		if err == nil && now.Metadata.UID != e.object.Metadata.UID && ended {
			err = errNotFound // a StatefulSet has made another of that name
		} else if err == nil {
			c.Pod = now.facts(e.Port())
		}
		switch exit := c.Pod.LastExit; {
		case errors.Is(err, errNotFound), err == nil && now.Metadata.DeletionTimestamp != nil:
			if ended {
				fate = "the pod was deleted during the window"
				c.Warn("%s", fate) // an exit needs no warning, since it is a finding
			}
		case err == nil && !exit.At.Before(c.Start.Truncate(time.Second)) && (ended || c.Pod.Restarts > e.object.facts(e.Port()).Restarts):
			fate = "the container ended during the window: " + describeExit(exit)
		}
		if !ended || err != nil || fate != "" || look == looks {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(lookAgain):
		}
	}
	if fate != "" {
		c.FallShort(capture.TargetEnded, "%s", fate)
	}
	// The agent knows better: a program can change these as it runs.
	if process := &c.Process; process.GoVersion == "" {
		process.MemoryLimit, process.GOGC = c.Pod.GOMEMLIMIT, c.Pod.GOGC
	}
}
