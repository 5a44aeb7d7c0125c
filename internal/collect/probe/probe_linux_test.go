package probe_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/collect/probe"
	"github.com/lagwhy/lagwhy/internal/render/probes"
)

type child struct {
	*probe.Target
	in  io.Writer
	out *bufio.Reader
}

func start(t *testing.T, binary string) *child {
	t.Helper()
	cmd := exec.Command(binary)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if in.Close(); cmd.Wait() != nil {
			t.Errorf("the target did not survive: %v", cmd.ProcessState)
		}
	})
	c := &child{in: in, out: bufio.NewReader(out)}
	_, err := c.out.ReadString('\n')
	if err == nil {
		c.Target, err = probe.Open(cmd.Process.Pid)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// call has the child run a case, and returns the median that it measured.
func (c *child) call(t *testing.T, name string, count int) (median time.Duration) {
	t.Helper()
	fmt.Fprintln(c.in, name, count)
	if _, err := fmt.Fscanln(c.out, &median); err != nil {
		t.Fatalf("the target died: %v", err)
	}
	return median
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		testenv.Lacks(t, "needs root, for uprobes")
	}
}

func (c *child) probe(t *testing.T, function, argument, name string, count int) (result *probe.Result, median time.Duration) {
	t.Helper()
	needRoot(t)
	plan, err := c.Plan(function, argument)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	result, err = plan.Run(ctx, probe.Options{Duration: time.Minute, Attached: func() { median = c.call(t, name, count); stop() }})
	if err != nil {
		t.Fatal(err)
	}
	return result, median
}

type counting struct {
	function, argument, name string
	calls, unfinished        int64 // for 100 runs of the case
	least                    int64 // the bucket that holds every argument
}

var countings = []counting{
	{"main.grows", "", "grows", 100, 0, 0},
	{"main.size", "values", "generic", 300, 0, 2},
	{"store.lookup", "key", "lookup", 100, 0, 16},
	{"recursive", "", "recursive", 10_000, 0, 0},
	{"main.sleeps", "", "moves", 1000, 0, 0},
	{"main.panics", "", "panics", 100, 25, 0},
	{"main.recovers", "", "recovers", 100, 0, 0},
	{"main.(*store).lookup", "shard", "lookup", 100, 0, -3},
	{"main.store.lookup", "len(value)", "lookup", 100, 0, 64},
	{"main.crowded", "last", "crowded", 100, 0, 4},
	{"main.crowded", "n", "crowded", 100, 0, 64},
	{"main.empty", "", "empty", 100, 0, 0},
	{"main.loops", "", "loops", 100, 0, 0},
}

func (c *child) wantCounts(t *testing.T, all ...counting) {
	for _, want := range all {
		got, _ := c.probe(t, want.function, want.argument, want.name, 100)
		if got.Calls != want.calls || got.Unfinished != want.unfinished || !strings.HasPrefix(got.Slowest[0].Caller, "main.") {
			t.Errorf("%+v: got %d calls, %d unfinished, the slowest %+v", want, got.Calls, got.Unfinished, got.Slowest[0])
		}
		if a := got.Argument; want.argument != "" && (len(a.Histogram) != 1 || a.Histogram[0].Min != want.least || a.Histogram[0].Count != want.calls) {
			t.Errorf("%+v: got %+v", want, a)
		}
	}
}

func TestPlainBuild(t *testing.T) {
	binary := testenv.Build(t, ".", "./testdata/target")
	t.Run("counts exactly", func(t *testing.T) { start(t, binary).wantCounts(t, countings...) })

	t.Run("agrees with the program's timer", func(t *testing.T) {
		got, median := start(t, binary).probe(t, "main.sleeps", "d", "sleeps", 201)
		own := units.Milliseconds(median)
		t.Logf("p50 %.4f ms, and %.4f ms by the program's timer", got.P50, own)
		if math.Abs(got.P50-own) > 0.05*own {
			t.Error("they differ by more than 5%")
		}
		var text strings.Builder
		_ = probes.Text(&text, terminal.Screen{Width: 100}, got)
		collecttest.WantText(t, &text, "201 calls", "1,048,576 – 2,097,151", "d = 2,000,000", "main.go:")
	})

	t.Run("says what cannot be probed", func(t *testing.T) {
		c := start(t, binary)
		for typed, want := range map[[2]string]string{
			{"main.tiny"}:              "inlined everywhere, so it has no code of its own: probe main.",
			{"main.recursve"}:          "did you mean main.recursive",
			{"other.lookup"}:           "main.(*store).lookup",
			{"runtime.memmove"}:        "assembly",
			{"init"}:                   "give one in full",
			{"store.lookup", "weight"}: "choose shard, key or value",
			{"store.lookup", "99"}:     "is not from 1 to",
		} {
			_, err := c.Plan(typed[0], typed[1])
			collecttest.WantText(t, err, want)
		}
		plan, _ := c.Plan("main.partly", "i")
		collecttest.WantText(t, plan.Warnings, "were inlined, and are not counted")
		if got := c.List("MAIN.S"); !slices.Equal(got, []string{"main.size[...]", "main.sleeps", "main.spins"}) {
			t.Errorf("listed %q", got)
		}
	})
}
