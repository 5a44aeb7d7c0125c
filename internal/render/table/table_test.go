package table

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
)

func steps() *Table {
	t := New(Name, Text|Optional, Figure, Margin, Bar|Optional)
	t.Head(Cells("GET /orders", "", "typical")...)
	t.Add(1, Cell{Text: "orders.(*Store).customerName", Shorter: []string{"(*Store).customerName", "customerName"}, Note: "SELECT name FROM customers"},
		Cell{Text: "orders.go:45"}, Cell{Text: "146 ms"}, Cell{Text: "±3%"}, Cell{Share: 1})
	t.Add(1, Cell{Text: "running"}, Cell{}, Cell{Text: "1.9 ms"}, Cell{}, Cell{Share: 0.001})
	return t
}

func TestANarrowScreenLosesNotesThenNamesThenColumns(t *testing.T) {
	for width, want := range map[int]string{
		110: `
GET /orders                                                               typical
  orders.(*Store).customerName  SELECT name FROM customers  orders.go:45   146 ms ±3%  ████████████████
  running                                                                  1.9 ms      ▏
`,
		60: `
GET /orders                              typical
  (*Store).customerName    orders.go:45   146 ms ±3%  ██████
  running                                 1.9 ms      ▏
`,
		30: `
GET /orders        typical
  customerName      146 ms ±3%
  running           1.9 ms
`,
	} {
		if diff := cmp.Diff(want, steps().Text(terminal.Screen{Width: width})); diff != "" {
			t.Errorf("at %d columns:\n%s", width, diff)
		}
	}
}

func TestMarkdownJoinsMarginsAndLeavesOutEmptyColumns(t *testing.T) {
	table := New(Name, Text, Figure, Margin).Fill(1, [][]string{{"Load", "unused", "before"}, {"a|b", "", "2 ms", "±3%"}})
	table.Head(Cells("No rows")...)
	if got, want := table.Markdown(), "\n| Load | before |\n|---|--:|\n| a\\|b | 2 ms ±3% |\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShortenedNamesStillDiffer(t *testing.T) {
	table := New(Name, Figure)
	for _, receiver := range []string{"a.(*Store)", "b.(*Store)"} {
		table.Add(0, Cell{Text: receiver + ".Get", Shorter: []string{"(*Store).Get", "Get"}}, Cell{Text: "1"})
	}
	if lines := table.Lines(terminal.Screen{Width: 15}); lines[0] == lines[1] {
		t.Errorf("both rows read %q", lines[0])
	}
}

func TestFiguresAreWholeAndLinesFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, width := New(Name, Figure, Bar|Optional), rapid.IntRange(40, 120).Draw(t, "width")
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[a-z注]{1,90}`), 1, 5).Draw(t, "names") {
			table.Add(1, Cell{Text: name, Shorter: []string{name}}, Cell{Text: "12.5 ms"}, Cell{Share: 1})
		}
		for _, line := range table.Lines(terminal.Screen{Width: width}) {
			if terminal.Len(line) > width || !strings.Contains(line, " 12.5 ms") {
				t.Fatalf("%q", line)
			}
		}
	})
}
