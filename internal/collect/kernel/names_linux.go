package kernel

import (
	"bufio"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/lagwhy/lagwhy/internal/code/executable"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// names turns addresses into frames. It holds the process's files open, since the process may end first.
type names struct {
	pid      int
	program  *executable.File // nil if Go's tables cannot be read
	path     string           // the program's
	mappings map[uintptr]*mapping
	kernel   symbols
	warnings []string
}

// A mapping is code in the process.
type mapping struct {
	*procfs.ProcMap
	file    *os.File // nil if it has none, or that cannot be opened
	symbols symbols  // by offset in file; nil until needed
}

type symbol struct {
	start, end uint64
	name       string
}

// symbols are in the order of their addresses.
type symbols []symbol

func (s symbols) sorted() symbols {
	slices.SortStableFunc(s, func(a, b symbol) int { return cmp.Compare(a.start, b.start) })
	return s
}

func (s symbols) at(address uint64) string {
	i, _ := slices.BinarySearchFunc(s, address+1, func(s symbol, a uint64) int { return cmp.Compare(s.start, a) })
	if i == 0 || address >= s[i-1].end {
		return ""
	}
	return s[i-1].name
}

func newNames(pid int) *names {
	n := &names{pid: pid, mappings: map[uintptr]*mapping{}}
	link := fmt.Sprintf("/proc/%d/exe", pid)
	n.path, _ = os.Readlink(link)
	var err error
	if n.program, err = executable.Open(link); err != nil {
		n.warnings = append(n.warnings, "the program's own frames may lack names: its binary could not be read as Go")
	}
	n.readMappings()
	return n
}

func (n *names) readMappings() {
	process, err := procfs.NewProc(n.pid)
	if err != nil {
		return
	}
	all, _ := process.ProcMaps()
	for _, m := range all {
		if !m.Perms.Execute || n.mappings[m.StartAddr] != nil {
			continue
		}
		n.mappings[m.StartAddr] = &mapping{ProcMap: m}
		name := fmt.Sprintf("/proc/%d/root%s", n.pid, m.Pathname) // the process may be in a container
		if m.Pathname == n.path {
			name = fmt.Sprintf("/proc/%d/exe", n.pid)
		}
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			n.mappings[m.StartAddr].file, _ = os.Open(name)
		}
	}
}

func (n *names) close() {
	if n.program != nil {
		n.program.Close()
	}
	for _, m := range n.mappings {
		m.file.Close()
	}
}

// profile names the chains, which are addresses, innermost first, with a marker before the kernel's and before the process's.
func (n *names) profile(chains map[string]int64) *profile.Profile {
	p := &profile.Profile{
		Kind: profile.CPU, Types: []profile.SampleType{{Name: "samples", Unit: "count"}, {Name: "cpu", Unit: "nanoseconds"}}, Default: 1,
		Period: int64(period), PeriodType: profile.KernelClock,
	}
	if n.kernel = kernelSymbols(); len(n.kernel) == 0 {
		n.warnings = append(n.warnings, "the kernel's frames lack names, since /proc/kallsyms hides its addresses: run lagwhy as root or with CAP_SYSLOG")
	}
	known := map[uint64][]int32{}
	for _, chain := range slices.Sorted(maps.Keys(chains)) {
		sample := profile.Sample{Values: []int64{chains[chain], chains[chain] * int64(period)}}
		inKernel, isReturn := false, uint64(0)
		for word := range slices.Chunk([]byte(chain), 8) {
			address := binary.NativeEndian.Uint64(word)
			if marker := int64(address); marker < 0 && marker >= unix.PERF_CONTEXT_MAX {
				inKernel, isReturn = marker == unix.PERF_CONTEXT_KERNEL, 0
				continue
			}
			// A return address is past its call, and may be in the next line or function.
			address, isReturn = address-isReturn, 1
			if _, ok := known[address]; !ok {
				calls := n.calls(address, inKernel)
				known[address] = nil
				for i, call := range calls {
					known[address] = append(known[address], int32(len(p.Frames)))
					p.Frames = append(p.Frames, profile.Frame{Frame: call, Inlined: i < len(calls)-1})
				}
			}
			sample.Stack = append(sample.Stack, known[address]...)
		}
		p.Samples = append(p.Samples, sample)
	}
	p.Warnings = n.warnings
	return p
}

// calls returns nothing for an address that is not code, as when C without frame pointers derails the walk.
func (n *names) calls(address uint64, inKernel bool) stack.Stack {
	if inKernel {
		return stack.Stack{{Function: cmp.Or(n.kernel.at(address), stack.Unnamed(stack.KernelFile)), File: stack.KernelFile}}
	}
	for _, m := range n.mappings {
		if address < uint64(m.StartAddr) || address >= uint64(m.EndAddr) {
			continue
		}
		if n.program != nil && m.Pathname == n.path {
			calls := n.program.Calls(n.program.Address(address, uint64(m.StartAddr), uint64(m.Offset)))
			// Go's own profiles leave out the frame that every goroutine ends in.
			if len(calls) > 0 && calls[0].Function == "runtime.goexit" {
				return nil
			} else if len(calls) > 0 {
				return calls
			}
		}
		if m.symbols == nil {
			m.symbols = functionsIn(m.file)
		}
		library := stack.Unnamed(m.Pathname)
		return stack.Stack{{Function: cmp.Or(m.symbols.at(address-uint64(m.StartAddr)+uint64(m.Offset)), library)}}
	}
	return nil
}

// functionsIn returns the functions of an ELF file by their offsets in it. The result is never nil.
func functionsIn(file *os.File) symbols {
	found := symbols{}
	if file == nil {
		return found
	}
	image, err := elf.NewFile(file)
	if err != nil {
		return found
	}
	all, _ := image.Symbols() // a stripped library has only the second table
	exported, _ := image.DynamicSymbols()
	for _, s := range append(all, exported...) {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 && int(s.Section) < len(image.Sections) {
			section := image.Sections[s.Section]
			offset := s.Value - section.Addr + section.Offset
			found = append(found, symbol{offset, offset + s.Size, s.Name})
		}
	}
	return found.sorted()
}

func kernelSymbols() (found symbols) {
	file, err := os.Open("/proc/kallsyms")
	if err != nil {
		return nil
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) < 3 || !strings.Contains("tTwW", fields[1]) {
			continue
		}
		if address, _ := strconv.ParseUint(fields[0], 16, 64); address != 0 {
			found = append(found, symbol{address, 1<<64 - 1, fields[2]})
		}
	}
	return found.sorted()
}
