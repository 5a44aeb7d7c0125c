package profile

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

// The lines of the table that pprof's top command prints.
type tableSyntax struct{ row, total, length, position *regexp.Regexp }

var tableLines = sync.OnceValue(func() tableSyntax {
	const value, share = `(-?[\d.]+(?:e\+\d+)?[a-zA-Zµ]*)`, `(-?[\d.]+(?:e[-+]\d+)?)%`
	return tableSyntax{
		row:      regexp.MustCompile(`^` + value + `\s+` + share + `\s+` + share + `\s+` + value + `\s+` + share + `\s+(\S.*)$`),
		total:    regexp.MustCompile(`\bof ` + value + ` total`),
		length:   regexp.MustCompile(`^Duration: ([\d.]+\w+),`),
		position: regexp.MustCompile(`^(.+) (\S+):(\d+)(?::\d+)?$`),
	}
})

// tableRow returns the cells of a row, or nil.
func tableRow(line string) []string {
	if strings.Count(line, "%") < 3 {
		return nil
	}
	return tableLines().row.FindStringSubmatch(line)
}

// A table is pprof's top that is being read. A session may print several, whose rows are joined.
type table struct {
	Profile
	name, unit   string // of the sample type
	total, guess float64
	guessShare   float64 // the larger, the more digits guess has
}

// readTable reads pprof's top as a Flat profile. Of a text with several sample types it takes the first.
func readTable(data []byte) (*Profile, error) {
	t := &table{Profile: Profile{Form: Flat, Cumulative: map[string]int64{}}}
	for lines := logtext.NewScanner(bytes.NewReader(data)); lines.Scan(); {
		line := unquote(lines.Text())
		name, isType := strings.CutPrefix(line, "Type: ")
		total := tableLines().total.FindStringSubmatch(line)
		// pprof -tree and -peek have such rows too, with a bar before the name.
		if cells := tableRow(line); cells != nil {
			t.add(cells)
		} else if len(t.Samples) > 0 && (isType && name != t.name || total != nil && t.total != 0 && t.value(total[1]) != t.total) {
			t.Warnings = append(t.Warnings, "holds the tables of several profiles, of which only the first is read: split it to use the others")
			break
		} else if isType && !strings.ContainsAny(name, " \t") {
			t.name = name
		} else if total != nil {
			t.total = t.value(total[1])
		} else if length := tableLines().length.FindStringSubmatch(line); length != nil && len(t.Samples) == 0 {
			t.Duration, _ = time.ParseDuration(strings.NewReplacer("mins", "m", "hrs", "h").Replace(length[1]))
		}
		if err := checkSize(len(t.Samples), len(t.Frames), 0); err != nil {
			return nil, err
		}
	}
	if len(t.Samples) == 0 {
		return nil, ErrNotProfile
	}
	t.finish()
	return &t.Profile, nil
}

var (
	tableBytes = map[string]float64{"B": 1, "kB": 1 << 10, "KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30, "TB": 1 << 40, "PB": 1 << 50}
	tableTimes = map[string]time.Duration{
		"ns": 1, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond, "s": time.Second,
		"mins": time.Minute, "hrs": time.Hour, "days": 24 * time.Hour, "wks": 7 * 24 * time.Hour,
	}
)

// value reads a figure such as 1.5MB, and notes what its unit measures.
func (t *table) value(text string) float64 {
	digits := strings.TrimRightFunc(text, func(r rune) bool { return r > '9' })
	number, _ := strconv.ParseFloat(digits, 64)
	if size, ok := tableBytes[text[len(digits):]]; ok {
		number, t.unit = number*size, "bytes"
	} else if length, ok := tableTimes[text[len(digits):]]; ok {
		number, t.unit = number*float64(length), "nanoseconds"
	}
	const largest = 1 << 56 // so that sums do not overflow
	return math.Round(max(min(number, largest), -largest))
}

func (t *table) add(cells []string) {
	flat, cum := t.value(cells[1]), t.value(cells[4])
	if share, _ := strconv.ParseFloat(cells[5], 64); math.Abs(share) > t.guessShare {
		t.guess, t.guessShare = math.Abs(100*cum/share), math.Abs(share)
	}
	frame := stack.Frame{Function: strings.TrimLeft(cells[6], "| ")}
	frame.Function = strings.TrimSuffix(strings.TrimSuffix(frame.Function, " (inline)"), " (partial-inline)")
	if at := tableLines().position.FindStringSubmatch(frame.Function); at != nil { // from -lines
		frame.Function, frame.File = at[1], at[2]
		frame.Line, _ = strconv.Atoi(at[3])
	}
	key := Frame{Frame: frame}.Key()
	if _, seen := t.Cumulative[key]; seen {
		return
	}
	t.Samples = append(t.Samples, Sample{Stack: []int32{int32(len(t.Frames))}, Values: []int64{int64(flat)}})
	t.Frames = append(t.Frames, Frame{Frame: frame})
	t.Cumulative[key] = int64(cum)
}

func (t *table) finish() {
	t.Warnings = append(t.Warnings, "is a table from pprof's top, with no stacks: bring the profile itself to see who calls these functions")
	if t.name == "" {
		t.name = cmp.Or(map[string]string{"bytes": "inuse_space", "nanoseconds": "cpu"}[t.unit], "samples")
		t.Warnings = append(t.Warnings, "lacks its Type line, so its figures are taken for "+t.name)
	}
	t.Types = []SampleType{{t.name, cmp.Or(t.unit, "count")}}
	t.detectKind()
	rest, shrank := cmp.Or(t.total, math.Round(min(t.guess, 1<<56))), false
	for _, s := range t.Samples {
		rest, shrank = rest-math.Abs(float64(s.Values[0])), shrank || s.Values[0] < 0
	}
	// The total of a difference is that of its base.
	if rest > 0 && !shrank {
		t.Samples = append(t.Samples, Sample{Values: []int64{int64(rest)}})
	}
}
