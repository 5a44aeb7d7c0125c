package runtimelog

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/base/redact"
)

func redacted(t testing.TB, text string) string {
	t.Helper()
	var out strings.Builder
	if err := Redact(&out, strings.NewReader(text), new(redact.Aliases)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestRedactLeavesWholeLinesAsTheyAre(t *testing.T) {
	if text := sampleLine(0) + cycleLine(1) + strings.Replace(cycleLine(2), " P", " P (forced)", 1); redacted(t, text) != text {
		t.Errorf("got %s", redacted(t, text))
	}
}

func TestRedactedLogReadsTheSame(t *testing.T) {
	others := rapid.SampledFrom([]string{"2026/03/04 09:15:01 secret\n", "secret\n", " secret=1 ", " (secret)", ", 5 secret", " secret=[secret] "})
	rapid.Check(t, func(rt *rapid.T) {
		var log strings.Builder
		for i := range rapid.IntRange(1, 8).Draw(rt, "lines") {
			detail := strings.Replace(sampleLine(i), "[5 6]", "gcwaiting=false\n  P0: status=1 runqsize=5 gfreecnt=8\n  P1: status=1 runqsize=6 gfreecnt=8", 1)
			line := rapid.SampledFrom([]string{cycleLine(i + 1), sampleLine(i), detail}).Draw(rt, "line")
			for range rapid.IntRange(0, 2).Draw(rt, "tears") {
				at := rapid.IntRange(0, len(line)).Draw(rt, "at")
				line = line[:at] + others.Draw(rt, "other") + line[at:]
			}
			log.WriteString(rapid.SampledFrom([]string{"", "secret-1 | ", "secret-2 | "}).Draw(rt, "prefix") + line)
		}
		kept := redacted(t, log.String())
		if diff := cmp.Diff(parse(t, log.String()), parse(t, kept), cmpopts.IgnoreFields(Run{}, "Source")); diff != "" || strings.Contains(kept, "secret") {
			rt.Fatalf("%s\n%s\n%s", &log, kept, diff)
		}
	})
}
