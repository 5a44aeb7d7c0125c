//go:build go1.25

package agent_test

import (
	"bytes"
	"runtime/trace"
	"testing"

	"github.com/lagwhy/lagwhy/agent"
)

func TestFlightRecorderLastsAsLongAsItsClient(t *testing.T) {
	c := start(t, agent.Options{})
	c.want(409, "GET", "/debug/lagwhy/flight/snapshot")

	held := c.hold("/debug/lagwhy/flight?seconds=60")
	c.want(409, "POST", "/debug/lagwhy/flight")
	trace.Log(t.Context(), "test", "a moment ago")
	c.want(200, "GET", "/debug/pprof/trace?seconds=0.01") // a streamed trace can run beside it
	if data := c.want(200, "GET", "/debug/lagwhy/flight/snapshot"); !bytes.HasPrefix(data, []byte("go 1.")) || !bytes.Contains(data, []byte("a moment ago")) {
		t.Errorf("the snapshot of %d bytes lacks what happened before it", len(data))
	}

	held.Close()
	eventually(t, "tracing goes off", func() bool { return !trace.IsEnabled() })
	c.want(409, "GET", "/debug/lagwhy/flight/snapshot")
}
