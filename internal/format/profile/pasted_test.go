package profile_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/base/redact"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

func TestAProfilePastedIntoAnIssue(t *testing.T) {
	const header, body = "goroutine profile: total 7\n", "4 @ 0x11 0x21\n#\t0x10\tmain.(*T).read+0x1\t/src/a.go:3\n\n3 @ 0x31\n#\t0x30\tmain.write+0x1\t/src/a.go:9"
	for name, text := range map[string]string{
		"without its first line": body,
		"from the middle":        "#\t0x40\tmain.lost+0x1\t/src/a.go:1\n\n" + body,
		"without its marks":      header + strings.ReplaceAll(body, "#\t", "    "),
		"in a fence":             "It leaks:\n```text\n" + header + body + "\n```\nAny idea?",
		"in a code span":         "```" + header + body + "```",
		"quoted in part":         "> " + strings.ReplaceAll(body, "\n", "\n> "),
		"escaped by an editor":   header + strings.NewReplacer("#", `\#`, "*", `\*`).Replace(body),
	} {
		p := readString(t, text)
		if !profile.Recognise([]byte(text)) || p.Kind != profile.Goroutine || cum(p, "goroutine", "main.(*T).read") != 4 || cum(p, "goroutine", "main.write") != 3 ||
			(len(p.Warnings) == 0) != strings.Contains(text, header) {
			t.Errorf("%s: %+v", name, p)
		}
	}
	heap := readString(t, "1: 8388608 [2: 16777216] @ 0x11\n#\t0x10\tmain.grow+0x1\t/src/a.go:3\n")
	if heap.Kind != profile.Heap || cum(heap, "inuse_space", "main.grow")>>20 != 8 {
		t.Errorf("part of a heap profile: %+v", heap)
	}
	if _, err := profile.Read(strings.NewReader("900 3 @ 0x11\n")); err == nil || !strings.Contains(err.Error(), "first lines") {
		t.Errorf("part of a mutex profile: %v", err)
	}
}

func TestPprofsTopIsAFlatProfile(t *testing.T) {
	const rows = "      flat  flat%   sum%        cum   cum%\n     1.50s 75.00% 75.00%      1.80s 90.00%  main.hash (inline)\n         0     0% 75.00%     2000ms   100%  main.main\n"
	for text, want := range map[string]string{
		"Type: cpu\nDuration: 30s, Total samples = 2s (6%)\nShowing nodes accounting for 1.50s, 75% of 2s total\n" + rows + "(pprof) top -cum\n" + rows: "cpu [{cpu nanoseconds}] 30s 1 warnings",
		rows: "cpu [{cpu nanoseconds}] 0s 2 warnings",
		"Type: delay\n" + rows + "Type: cpu\n" + strings.ReplaceAll(rows, "main.", "other."): "block [{delay nanoseconds}] 0s 2 warnings",
	} {
		var saved bytes.Buffer
		if err := profile.Redact(&saved, strings.NewReader(text), new(redact.Aliases)); err != nil {
			t.Fatal(err)
		}
		for _, p := range []*profile.Profile{readString(t, text), readString(t, saved.String())} {
			costs := map[string][2]int64{}
			for _, s := range p.Samples {
				var frame profile.Frame
				if len(s.Stack) > 0 {
					frame = p.Frames[s.Stack[0]]
				}
				costs[frame.Function] = [2]int64{s.Values[0], p.Cumulative[frame.Key()]}
			}
			if diff := cmp.Diff(map[string][2]int64{"main.hash": {1.5e9, 1.8e9}, "main.main": {0, 2e9}, "": {0.5e9, 0}}, costs); diff != "" {
				t.Errorf("%s\n%s", text, diff)
			}
			if got := fmt.Sprintf("%s %v %v %d warnings", p.Kind, p.Types, p.Duration, len(p.Warnings)); got != want || p.Form != profile.Flat {
				t.Errorf("%s\ngot %s %s, want %s", text, p.Form, got, want)
			}
		}
	}
}

func TestOnlyAFallThatNoProcessShowsIsADifference(t *testing.T) {
	for _, test := range []struct {
		sample string
		lasted int
		want   profile.Form
	}{{"cpu", 1, profile.Difference}, {"inuse_space", 0, profile.Difference}, {"inuse_space", 1, profile.Stacks}} {
		var data bytes.Buffer
		p := profile.Profile{Types: []profile.SampleType{{Name: test.sample}}, Samples: []profile.Sample{{Values: []int64{-1}}}, Duration: time.Duration(test.lasted)}
		if err := p.Write(&data); err != nil {
			t.Fatal(err)
		}
		if got := readString(t, data.String()).Form; got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
