package web

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

func TestShelfKeepsFewCapturesAndClosesNoneInUse(t *testing.T) {
	s := newShelf(t.Context(), func(context.Context, *capture.Capture) (*report.Report, *evidence.Evidence, error) {
		return &report.Report{}, &evidence.Evidence{}, nil
	}, "")
	var tabs sync.WaitGroup
	for i := range 4 * mostOpen {
		stacks := fmt.Sprintf("main.main;main.f%d 5\nmain.main 1\n", i)
		in := report.FleetInstance{Name: fmt.Sprint(i), Capture: filepath.Join(t.TempDir(), "stacks.txt")}
		if err := os.WriteFile(in.Capture, []byte(stacks), 0o600); err != nil {
			t.Fatal(err)
		}
		tabs.Go(func() {
			for range 5 {
				e, release, err := s.borrow(t.Context(), in)
				if err != nil {
					t.Error(err)
					return
				}
				if got, err := io.ReadAll(e.capture.Parts[0].Open()); string(got) != stacks {
					t.Errorf("instance %d holds %q: %v", i, got, err)
				}
				release()
			}
		})
	}
	tabs.Wait()
	if len(s.open) != mostOpen {
		t.Fatalf("%d captures are open, want %d", len(s.open), mostOpen)
	}
	oldest := s.open[0].Explorer
	again, release, err := s.borrow(t.Context(), report.FleetInstance{Name: oldest.instance})
	if err != nil {
		t.Fatalf("an open capture was read again: %v", err)
	}
	if release(); again != oldest || s.open[mostOpen-1].Explorer != oldest {
		t.Error("the capture that was last asked about is not the last to go")
	}
}
