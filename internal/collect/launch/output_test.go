package launch

import (
	"strings"
	"testing"
)

func TestSift(t *testing.T) {
	const (
		gcHead = "gc 2 @0.030s 5%: 0.49+2.8+"
		gcTail = "0.017 ms clock, 0.98+0.63/0.67/0.37+0.034 ms cpu, 7->7->4 MB, 7 MB goal, 0 MB stacks, 0 MB globals, 2 P (forced)\n"
		gc     = gcHead + gcTail

		schedHead = "SCHED 0ms: gomaxprocs=2 idleprocs=1 "
		schedTail = "threads=5 runqueue=0 [ 0 0 ] schedticks=[ 0 2 ]\n"
		sched     = schedHead + schedTail
	)
	long := strings.Repeat("x", 200_000) + "\n"
	for name, test := range map[string]struct{ in, shown, logged string }{
		"apart":                 {"hello\n" + gc + "42\n" + sched + "GC forced\nno end", "hello\n42\nno end", gc + sched + "GC forced\n"},
		"after a prompt":        {"50%.." + gc + "done\n", "50%..done\n", "50%.." + gc},
		"torn by the program":   {gcHead + "hello\nagain\n" + gcTail + "42\n", gcHead + "hello\nagain\n42\n", gcHead + "hello\n" + gcTail},
		"torn by the other":     {schedHead + gc + schedTail + "42\n", "42\n", schedHead + gc + schedTail},
		"cut by the exit":       {"42\n" + gc + gcHead, "42\n", gc},
		"cut at its start":      {"42\ngc ", "42\n", ""},
		"the other, cut":        {"42\n" + schedHead, "42\n", ""},
		"a line without bounds": {long + gc, long, gc},
	} {
		var shown, logged strings.Builder
		(&output{to: &shown}).sift(strings.NewReader(test.in), &logged)
		if shown.String() != test.shown || logged.String() != test.logged {
			t.Errorf("%s: showed %.300q and logged %.300q", name, shown.String(), logged.String())
		}
	}
}
