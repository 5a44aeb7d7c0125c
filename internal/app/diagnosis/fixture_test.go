package diagnosis

import (
	"math"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/render"
	"github.com/lagwhy/lagwhy/internal/report"
)

func diagnose(t *testing.T, path string) *report.Report {
	t.Helper()
	c, err := capture.Open([]string{path}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	result, err := Run(t.Context(), c, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result.Report
}

// screen returns the short report, which has to fit one.
func screen(t *testing.T, r *report.Report) string {
	t.Helper()
	var text strings.Builder
	if err := render.Text(&text, terminal.Screen{Width: 110}, r, false); err != nil {
		t.Fatal(err)
	}
	most := 25
	if len(r.Problems()) > 0 {
		most = 40
	}
	if lines := strings.Count(text.String(), "\n"); lines > most {
		t.Errorf("%d lines, want at most %d:\n%s", lines, most, &text)
	}
	return text.String()
}

func near(got, want float64) bool { return math.Abs(got-want) <= want/10 }
