package cli_test

import (
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func TestFilesThatPeopleBring(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		args   string
		status int
		want   []string
	}{
		{"top saved-diff.pprof", 0, []string{"change in cpu", " 1 s 50% 1 s 50% ████████ main.a", "-1 s -50% -1 s -50% ████████ main.b"}},
		{"analyze saved-diff.pprof", 0, []string{"The change in cpu: main.a +1 s, main.b -1 s."}},
		{"analyze --fail-on problem saved-diff.pprof", 2, []string{"could not judge"}},
		{"analyze --format json pasted-no-header.txt", 0, []string{`"count": 800,`}},
		{"analyze --format json pasted-no-hash.txt", 0, []string{`"count": 1390,`, "persistConn).writeLoop"}},
		{"top summary-top.txt", 0, []string{"flat heap profile inuse_space: 500 MB", "400 MB 80% 430 MB 86%", "no stacks"}},
		{"top --sample alloc_space --base restart-before.pprof restart-after.pprof", 0, []string{"restart"}},
		{"top --base restart-after.pprof restart-before.pprof", 0, []string{"swap them"}},
		{"top --cum cut-stacks.pprof", 0, []string{"80% of this profile is in stacks that the runtime cut", "lower bound"}},
		{"top pasted-no-header.txt", 0, []string{"goroutine: 800", "readLoop"}},
		{"top pasted-no-hash.txt", 0, []string{"goroutine: 1,390", "readLoop"}},
		{"analyze --format json bench-two-commits.txt", 0, []string{`"median": 100`, `"median": 200`}},
		{"analyze --format json vegeta-cr.csv", 0, []string{`"requests": 40, "errors": 10,`}},
		{"analyze --format json gc-go1.5.log", 0, []string{`"cycles": 8`}},
		{"analyze summary-top.txt", 0, []string{"1. NOTE What time.NewTimer allocated is 400 MB of the 500 MB in use"}},
		{"analyze heap-all-kept.pprof", 0, []string{"1. NOTE What main.remember allocated is 293 MB of the 293 MB in use", "none was freed"}},
		{"analyze --fail-on problem arena", 0, []string{"80 MB", "It is one object, and it is not growing"}},
		{"analyze summary-benchstat.txt", 2, []string{"benchstat", "lagwhy compare"}},
		{"analyze summary-wrk.txt", 2, []string{"from wrk", "lagwhy load"}},
		{"analyze summary-memstats.txt", 2, []string{"MemStats", "heap profile"}},
	} {
		c := newCollector(t, strings.Fields(test.args)...).in(testenv.Shared(t, "corpus", "brought")).wantStatus(t, test.status)
		collecttest.WantText(t, strings.Join(strings.Fields(c.stdout.String()+c.stderr.String()), " "), test.want...)
	}
}
