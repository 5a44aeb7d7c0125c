package executable

import (
	"debug/dwarf"
	"slices"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// DWARF is the oracle: a call that it says was inlined at an address must be among the Calls there.
func TestInlinedCallsAgreeWithDWARF(t *testing.T) {
	f, err := Open(testenv.Build(t, ".", "./testdata/tiny"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	data, err := f.image.dwarf()
	if err != nil {
		t.Fatal(err)
	}
	f.image.dwarf = nil // Calls must not need it

	checked := 0
	for entries, origins := data.Reader(), data.Reader(); ; {
		entry, err := entries.Next()
		if entry == nil || err != nil {
			break
		}
		if entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		origins.Seek(entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset))
		origin, _ := origins.Next()
		name, line := stack.Identity(origin.Val(dwarf.AttrName).(string)), int(entry.Val(dwarf.AttrCallLine).(int64))
		ranges, _ := data.Ranges(entry)
		for _, r := range ranges {
			calls := f.Calls(r[0])
			var pairs []stack.Frame
			for i := 1; i < len(calls); i++ {
				pairs = append(pairs, stack.Frame{Function: stack.Identity(calls[i-1].Function), Line: calls[i].Line})
			}
			if checked++; !slices.Contains(pairs, stack.Frame{Function: name, Line: line}) {
				t.Fatalf("at %#x DWARF has %s called from line %d, and Calls %v", r[0], name, line, calls)
			}
		}
	}
	if checked < 1000 {
		t.Errorf("only %d calls were checked", checked)
	}
}
