package terminal

import (
	"io"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func TestColourFollowsTheEnvironment(t *testing.T) {
	for _, c := range []struct {
		force, noColour string
		want            bool
	}{{"", "", false}, {"1", "", true}, {"1", "1", false}} {
		t.Setenv("CLICOLOR_FORCE", c.force)
		t.Setenv("NO_COLOR", c.noColour)
		if got := strings.Contains(Detect(io.Discard).Paint(Red, "x"), "\x1b["); got != c.want {
			t.Errorf("%+v: colour is %v", c, got)
		}
	}
}

func TestTextCannotControlTheTerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := string(rapid.SliceOf(rapid.Byte()).Draw(t, "text")) + "\x1b]0;x\a\u009b2J\u202e"
		if painted := (Screen{}).Paint(Bold, text); strings.ContainsFunc(painted, unicode.IsControl) || strings.Contains(painted, "\u202e") {
			t.Fatalf("%q", painted)
		}
	})
}

func TestWrapKeepsEveryWordAndTheWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("aµ b"))).Draw(t, "text")
		width := rapid.IntRange(1, 12).Draw(t, "width")
		lines := Wrap(text, width)
		if strings.Join(lines, " ") != strings.Join(strings.Fields(text), " ") {
			t.Fatalf("%q", lines)
		}
		for _, line := range lines {
			if Len(line) > width && strings.Contains(line, " ") {
				t.Fatalf("%q is wider than %d", line, width)
			}
		}
	})
}

func TestCutsFitTheScreenWhateverTheScript(t *testing.T) {
	if got := Len("注文 e\u0301"); got != 6 {
		t.Errorf("two wide characters, a space and an accented letter take %d columns", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "注", "e\u0301"})).Draw(t, "text"), "")
		width := rapid.IntRange(1, 12).Draw(t, "width")
		for _, cut := range []string{Truncate(text, width), Abridge(text, width)} {
			head, tail, _ := strings.Cut(cut, "…")
			if Len(cut) > width || Len(cut) < min(Len(text), width-1) || !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) || strings.HasPrefix(tail, "\u0301") {
				t.Fatalf("%q", cut)
			}
		}
	})
}
