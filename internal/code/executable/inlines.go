package executable

import (
	"debug/dwarf"
	"slices"
)

// An inlined is a call whose code the compiler put into its caller.
type inlined struct {
	function string
	file     string // of the call
	line     int
	ranges   [][2]uint64
	origin   dwarf.Offset // the entry that names function
}

// KnowsInlining reports whether the binary has the DWARF that Calls needs to name inlined functions.
func (f *File) KnowsInlining() bool {
	f.inlinesOnce.Do(func() {
		if data, err := f.image.dwarf(); err == nil {
			f.inlines = readInlines(data)
		}
	})
	return f.inlines != nil
}

// inlinedAt returns the inlined calls that hold address, innermost first.
func (f *File) inlinedAt(entry, address uint64) []inlined {
	if !f.KnowsInlining() {
		return nil
	}
	var calls []inlined
	for _, call := range slices.Backward(f.inlines[entry]) {
		if slices.ContainsFunc(call.ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] }) {
			calls = append(calls, call)
		}
	}
	return calls
}

// readInlines lists each function's inlined calls, each before those inside it.
func readInlines(data *dwarf.Data) map[uint64][]inlined {
	inlines := map[uint64][]inlined{}
	names := map[dwarf.Offset]string{}
	var files []*dwarf.LineFile
	var function uint64
	for reader := data.Reader(); ; {
		entry, err := reader.Next()
		if entry == nil || err != nil {
			break
		}
		switch entry.Tag {
		case dwarf.TagCompileUnit:
			files = unitFiles(data, entry)
		case dwarf.TagSubprogram:
			function, _ = entry.Val(dwarf.AttrLowpc).(uint64)
			names[entry.Offset], _ = entry.Val(dwarf.AttrName).(string)
		case dwarf.TagInlinedSubroutine:
			var call inlined
			call.origin, _ = entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
			call.ranges, _ = data.Ranges(entry)
			line, _ := entry.Val(dwarf.AttrCallLine).(int64)
			call.line = int(line)
			if i, ok := entry.Val(dwarf.AttrCallFile).(int64); ok && i >= 0 && i < int64(len(files)) && files[i] != nil {
				call.file = files[i].Name
			}
			inlines[function] = append(inlines[function], call)
		case dwarf.TagLexDwarfBlock:
		default:
			reader.SkipChildren()
		}
	}
	for _, calls := range inlines {
		for i := range calls {
			calls[i].function = names[calls[i].origin]
		}
	}
	return inlines
}

func unitFiles(data *dwarf.Data, unit *dwarf.Entry) []*dwarf.LineFile {
	lines, err := data.LineReader(unit)
	if lines == nil || err != nil {
		return nil
	}
	return lines.Files()
}
