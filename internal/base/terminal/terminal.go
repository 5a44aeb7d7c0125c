// Package terminal fits text to the screen that shows it: colour, width, and
// keeping untrusted text from acting as control sequences.
package terminal

import (
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

const (
	defaultWidth = 110
	minWidth     = 40
	maxWidth     = 130
)

// A Screen describes where text is going.
type Screen struct {
	Width       int
	Colour      bool
	Interactive bool // a line can be redrawn
}

// Detect describes w. It honours NO_COLOR, CLICOLOR_FORCE, TERM=dumb and COLUMNS.
func Detect(w io.Writer) Screen {
	screen := Screen{Width: defaultWidth}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		screen.Interactive = os.Getenv("TERM") != "dumb"
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
			screen.Width = width
		}
	}
	if width, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && width > 0 {
		screen.Width = width
	}
	screen.Width = min(max(screen.Width, minWidth), maxWidth)
	screen.Colour = (screen.Interactive || os.Getenv("CLICOLOR_FORCE") == "1") && os.Getenv("NO_COLOR") == ""
	return screen
}

// A Style is a terminal's code for a colour or weight.
type Style string

// The styles in use.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "1;31"
	Green  Style = "32"
	Yellow Style = "33"
	Blue   Style = "34"
	Cyan   Style = "36"
)

// Paint returns text made safe by Clean, in style if the screen has colour.
func (s Screen) Paint(style Style, text string) string {
	text = Clean(text)
	if !s.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Clean makes one line of untrusted text safe to print. Line ends and tabs
// become spaces; other controls, and marks that reorder text, become U+FFFD.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return utf8.RuneError
		}
		return r
	}, text)
}

// Len returns the columns that unpainted text takes.
func Len(text string) int { return uniseg.StringWidth(text) }

// Pad adds spaces after unpainted text up to width.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-Len(text), 0))
}

// PadLeft adds spaces before unpainted text up to width.
func PadLeft(text string, width int) string {
	return strings.Repeat(" ", max(width-Len(text), 0)) + text
}

// Truncate cuts unpainted text to width, marking the cut.
func Truncate(text string, width int) string {
	if Len(text) <= width {
		return text
	}
	return text[:prefix(text, width-1)] + "…"
}

// Abridge cuts the middle out of unpainted text that is over width. Names that share a start often differ at the end.
func Abridge(text string, width int) string {
	if Len(text) <= width {
		return text
	}
	head := text[:prefix(text, width*2/3)]
	tail := text[prefix(text, Len(text)-(width-1-Len(head))):]
	if Len(head)+1+Len(tail) > width { // the cut fell in a wide character
		_, tail, _, _ = uniseg.FirstGraphemeClusterInString(tail, -1)
	}
	return head + "…" + tail
}

// prefix returns the bytes of the longest start of text that fits width and splits no character.
func prefix(text string, width int) (bytes int) {
	for characters := uniseg.NewGraphemes(text); characters.Next(); _, bytes = characters.Positions() {
		if width -= characters.Width(); width < 0 {
			break
		}
	}
	return bytes
}

// Wrap breaks unpainted text into lines of at most width. A longer word keeps
// a line to itself, whole, so that names and paths can be copied.
func Wrap(text string, width int) []string {
	var lines []string
	line := ""
	for _, word := range words(text) {
		switch {
		case line == "":
			line = word
		case Len(line)+1+Len(word) <= width:
			line += " " + word
		default:
			lines = append(lines, line)
			line = word
		}
	}
	return append(lines, line)
}

var unitNames = []string{"ns", "µs", "ms", "s", "min", "h", "B", "kB", "MB", "GB", "TB"}

// words splits text at its spaces, but keeps a figure with its unit.
func words(text string) []string {
	var split []string
	for word := range strings.FieldsSeq(text) {
		if n := len(split) - 1; n >= 0 && slices.Contains(unitNames, strings.TrimRight(word, ".,:;)")) && unicode.IsDigit(rune(split[n][len(split[n])-1])) {
			split[n] += " " + word
		} else {
			split = append(split, word)
		}
	}
	return split
}

// Bar draws share, from 0 to 1, in eighths of a column across width columns.
func Bar(share float64, width int) string {
	if !(share > 0) {
		return ""
	}
	eighths := int(min(share, 1)*float64(max(width, 0))*8 + 0.5)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// ShellWord quotes a path for a command that the reader may paste.
func ShellWord(path string) string {
	if strings.ContainsAny(path, " \t\n&;()$'\"`|<>*?[]{}!#") {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}
