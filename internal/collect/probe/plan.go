// Package probe times one function in a running Go process, with eBPF programs on uprobes.
//
// It never uses a return probe, which replaces the return address and so
// crashes Go when a stack moves. It probes each return instruction instead.
package probe

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/executable"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var errNeedsLinux = errors.New("probe needs Linux 5.8 or later, on amd64 or arm64: on this system, use lagwhy diagnose, whose trace times each request")

// A Target is a running Go program.
type Target struct {
	PID    int
	Name   string
	binary *executable.File
}

// Open reads the program of a process.
func Open(pid int) (*Target, error) {
	if runtime.GOOS != "linux" {
		return nil, errNeedsLinux
	}
	// This link leads to the very file that runs, though it be replaced or in a container.
	path := fmt.Sprintf("/proc/%d/exe", pid)
	name, err := os.Readlink(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("process %d is another user's: run lagwhy with sudo", pid)
	case err != nil:
		return nil, fmt.Errorf("no program runs as process %d on this machine: pgrep NAME finds its ID", pid)
	case pid == os.Getpid():
		return nil, fmt.Errorf("process %d is lagwhy itself: pgrep NAME finds the service's ID", pid)
	}
	t := &Target{PID: pid, Name: filepath.Base(strings.TrimSuffix(name, " (deleted)"))}
	build, err := buildinfo.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("process %d runs %s, which is not a Go program: if that only starts the service, give its child's ID", pid, t.Name)
	}
	if release := version.Lang(build.GoVersion); release != "" && version.Compare(release, "go1.18") < 0 {
		return nil, fmt.Errorf("%s was built by %s: probe needs Go 1.18 or later, which keeps the goroutine in a register", t.Name, build.GoVersion)
	}
	if t.binary, err = executable.Open(path); err != nil {
		return nil, err
	}
	if t.binary.Arch != runtime.GOARCH {
		t.Close()
		return nil, errNeedsLinux
	}
	return t, nil
}

// Close releases the program's file.
func (t *Target) Close() error { return t.binary.Close() }

// A Plan says where the probes for one function go.
type Plan struct {
	Function string
	Argument string // what is measured of it, such as "len(key)"; "" for nothing
	Warnings []string

	target    *Target
	instances []instance
}

// An instance is one copy of a function's code.
type instance struct {
	entry    uint64
	returns  []uint64
	loops    bool // back to entry, within one call
	argument *executable.Number
}

// Plan places the probes for a function. argument is a parameter's name, the number of a word among the arguments, or "".
func (t *Target) Plan(typed, argument string) (*Plan, error) {
	functions, err := t.find(typed)
	if err != nil {
		return nil, err
	}
	p := &Plan{Function: stack.Identity(functions[0].Name), target: t}
	returns := 0
	for _, function := range functions {
		in, err := place(t.binary, function)
		if err == nil && argument != "" {
			in.argument, p.Argument, err = findArgument(t.binary, function, argument)
		}
		if err != nil {
			return nil, err
		}
		p.instances, returns = append(p.instances, in), returns+len(in.returns)
	}
	const mostProbes, small = 500, 256
	if returns+len(functions) > mostProbes {
		return nil, fmt.Errorf("%s needs %d probes, and the limit is %d: probe its caller, or one instance, such as %s", p.Function, returns+len(functions), mostProbes, functions[0].Name)
	}
	if returns == 0 {
		p.Warnings = append(p.Warnings, "the function never returns, so its calls can be counted but not timed")
	}
	holders := t.binary.InlinedInto(func(name string) bool { return stack.Identity(name) == p.Function })
	// The instance for one type holds its shape's code, or calls it.
	holders = slices.DeleteFunc(holders, func(name string) bool { return strings.Contains(name, "[") && stack.Identity(name) == p.Function })
	if len(holders) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("calls made in %s were inlined, and are not counted", some(holders)))
	} else if !t.binary.KnowsInlining() && functions[0].End-functions[0].Entry <= small {
		p.Warnings = append(p.Warnings, "the function is small and the binary is stripped: any calls that were inlined are not counted")
	}
	return p, nil
}

// place finds a function's returns, and the instruction after its stack check.
// The check itself runs again after the stack grows or the goroutine is preempted.
// At all these places, the stack pointer and the arguments' registers are as at the call.
func place(binary *executable.File, function executable.Function) (instance, error) {
	steps, err := binary.Flow(function)
	if err != nil {
		return instance{}, fmt.Errorf("%w, so it cannot be probed safely: probe its caller", err)
	}
	in := instance{entry: function.Entry}
	var growFrom, growTo uint64 // the straight run of code that calls morestack
	runStart := function.Entry
	for _, step := range steps {
		callee, _ := binary.FunctionAt(step.Target)
		switch {
		case step.Transfer == executable.Return:
			in.returns = append(in.returns, step.Address)
		case step.Transfer == executable.Call && strings.HasPrefix(callee.Name, "runtime.morestack"):
			growFrom, growTo = runStart, step.Address
		case step.Transfer == executable.Jump && step.Target != 0 && callee.Entry != function.Entry:
			return in, fmt.Errorf("%s ends by jumping to %s: probe that", function.Name, callee.Name)
		}
		if step.Transfer != executable.Next {
			runStart = step.Address + 1
		}
	}
	for i, step := range steps {
		if step.Transfer == executable.Branch && growTo != 0 && step.Target >= growFrom && step.Target <= growTo {
			in.entry = steps[i+1].Address
		} else if step.Transfer != executable.Next {
			break
		}
	}
	if growTo != 0 && in.entry == function.Entry {
		return in, fmt.Errorf("%s checks its stack in a way that lagwhy does not know, so calls would be miscounted: probe its caller", function.Name)
	}
	in.loops = slices.ContainsFunc(steps, func(s executable.Step) bool { return s.Target == in.entry && s.Transfer != executable.Call })
	return in, nil
}

// argumentRegisters are those of Go's register ABI, as DWARF numbers them.
var argumentRegisters = map[string][]int{
	"amd64": {0, 3, 2, 5, 4, 8, 9, 10, 11},
	"arm64": {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
}

func findArgument(binary *executable.File, function executable.Function, typed string) (_ *executable.Number, label string, _ error) {
	const byWord = "--arg N takes the Nth word of the arguments, counting a receiver, 2 for a string or an interface and 3 for a slice"
	if word, err := strconv.Atoi(typed); err == nil {
		registers := argumentRegisters[binary.Arch]
		if word < 1 || word > len(registers) {
			return nil, "", fmt.Errorf("--arg %d is not from 1 to %d: %s", word, len(registers), byWord)
		}
		return &executable.Number{Register: registers[word-1], Size: 8, Signed: true}, "word " + strconv.Itoa(word), nil
	}
	parameters, err := binary.Parameters(function)
	if err != nil {
		return nil, "", fmt.Errorf("--arg %s cannot be found, since %w: %s", typed, err, byWord)
	}
	name := strings.TrimSuffix(strings.TrimPrefix(typed, "len("), ")")
	var usable []string
	for _, p := range parameters {
		switch {
		case p.Number == nil || strings.IndexAny(p.Name, ".~") == 0:
		case p.Name != name:
			usable = append(usable, p.Name)
		case p.IsLength:
			return p.Number, "len(" + name + ")", nil
		default:
			return p.Number, name, nil
		}
	}
	advice := byWord
	if len(usable) > 0 {
		advice = "choose " + some(usable)
	}
	return nil, "", fmt.Errorf("%s has no integer, string or slice argument %s that can be read: %s", stack.Identity(function.Name), name, advice)
}
