//go:build live

package examples_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A fault is a check that must blame a line which is marked "// want CHECK".
// Where a fault has several lines that an engineer could fairly be sent to, any one will do.
type fault struct {
	check string
	file  string // from the top of the checkout
	text  string // picks among the file's marked lines, where it holds several faults of one check
	note  bool   // too small to have to be a problem
}

func (f fault) lines(t *testing.T) (numbers []int) {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(testenv.Root(), f.file))
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range strings.Split(string(source), "\n") {
		code, checks, _ := strings.Cut(line, "// want ")
		if slices.Contains(strings.Fields(checks), f.check) && strings.Contains(code, f.text) {
			numbers = append(numbers, i+1)
		}
	}
	if len(numbers) == 0 {
		t.Fatalf("%s has no line that is marked for %s", f.file, f.check)
	}
	return numbers
}

// in returns the finding of the fault's check whose culprit or caller is at a marked line, or nil.
func (f fault) in(t *testing.T, r *report.Report) *report.Finding {
	t.Helper()
	lines := f.lines(t)
	marked := func(frame *report.Frame) bool {
		return frame != nil && strings.HasSuffix(frame.File, f.file) && slices.Contains(lines, frame.Line)
	}
	for i, finding := range r.Findings {
		if finding.Check == f.check && (marked(finding.Culprit) || marked(finding.Caller)) {
			return &r.Findings[i]
		}
	}
	return nil
}

// said lists a report's findings, for a failure's message.
func said(r *report.Report) string {
	var text strings.Builder
	for _, finding := range r.Findings {
		fmt.Fprintf(&text, "\n  %s %s (%.2f of %s)", finding.Severity, finding.Check, finding.Cost.Share, finding.Cost.Of)
		for _, frame := range []*report.Frame{finding.Culprit, finding.Caller} {
			if frame != nil {
				fmt.Fprintf(&text, " %s:%d", filepath.Base(frame.File), frame.Line)
			}
		}
	}
	if text.Len() == 0 {
		return " nothing"
	}
	return text.String()
}
