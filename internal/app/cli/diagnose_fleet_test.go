package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func TestFleetRefusals(t *testing.T) {
	t.Parallel()
	a, b, full := collecttest.FreeAddress(t)+"/a", collecttest.FreeAddress(t)+"/b", t.TempDir()
	list := filepath.Join(full, "list")
	if err := os.WriteFile(list, []byte(a+"\n"+a+" "+b), 0o666); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"no instance could be measured": {a, b},
		"list: line 2 is not one":       {"--instances", list},
		"is not empty":                  {a, b, "-o", full},
		"--repeat is for one target":    {a, b, "--repeat", "2"},
		"add --parallel 2":              {a, b, "--parallel", "1", "--load", "http://" + a},
		"must hold {host}":              {a, b, "--pprof-url", a},
		"add --prometheus":              {"--job", "shop"},
		"--prometheus: http://" + a:     {"--prometheus", a, "--job", "shop"},
	} {
		c := newCollector(t, append([]string{"diagnose"}, args...)...).wantStatus(t, 2)
		collecttest.WantText(t, &c.stderr, want)
		if left, _ := os.ReadDir(c.Dir); len(left) > 0 {
			t.Errorf("%v left %v", args, left)
		}
	}
	for _, args := range [][]string{{"diagnose", a, b}, {"diagnose", a}} {
		c := newCollector(t, args...)
		c.Env = append(c.Env, "TMPDIR="+list, "TMP="+list)
		collecttest.WantText(t, &c.wantStatus(t, 2).stderr, "Set TMPDIR")
	}
}
