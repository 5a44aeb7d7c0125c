//go:build live && linux

package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

// capped has lagwhy run within 4 GB of address space.
func (c *collector) capped(t *testing.T) *collector {
	c.Path, c.Args = testenv.Program(t, "sh"), append([]string{"sh", "-c", `ulimit -v 4000000 && exec "$@"`, "sh"}, c.Args...)
	return c
}

func TestWhatDoesNotFitIsRefused(t *testing.T) {
	t.Parallel()
	// A profile of one type, with samples that have a value and no stack.
	profile := func(samples int) []byte {
		return []byte("\x0a\x04\x08\x01\x10\x02\x32\x00\x32\x03cpu\x32\x0bnanoseconds" + strings.Repeat("\x12\x02\x10\x01", samples))
	}
	dir := t.TempDir()
	mustWrite(t, filepath.Join(dir, "huge"), profile(13_000_000))
	for i := range 12 {
		mustWrite(t, filepath.Join(dir, "many", fmt.Sprint(i)), profile(3_000_000))
	}
	for args, want := range map[string]string{"top huge": "too large", "analyze huge": "too large", "analyze many": "ulimit -v"} {
		c := newCollector(t, strings.Fields(args)...).in(dir).capped(t).wantStatus(t, 2)
		if collecttest.WantText(t, &c.stderr, want); strings.Contains(c.stderr.String(), "goroutine ") {
			t.Errorf("%s crashed:\n%s", args, &c.stderr)
		}
	}
}

func TestEndlessProfilesAreRefused(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch filepath.Base(r.URL.Path) {
		case "heap", "block", "mutex", "threadcreate":
			for chunk := []byte(strings.Repeat("\x1f\x8b", 1<<16)); ; {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		default:
			pprof.Index(w, r)
		}
	}))
	defer server.Close()
	c := newCollector(t, "diagnose", server.URL, "--duration", "1s", "-v").capped(t).wantStatus(t, 0)
	collecttest.WantText(t, strings.Join(strings.Fields(c.stdout.String()), " "), "sent more than 64 MB")
	if peak := c.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10; peak > 600 {
		t.Errorf("lagwhy took %d MiB", peak)
	}
}
