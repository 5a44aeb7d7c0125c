package diagnosis

import (
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/report"
)

func (r *Result) kernelSection() *report.Kernel {
	const most = 10
	all := r.Evidence.Kernel.Where(func(s stack.Stack) bool { return !known.Of(s).Any(known.Footprint) })
	inKernel := all.Where(func(s stack.Stack) bool { return len(s) > 0 && s[0].File == stack.KernelFile })
	if inKernel.Total() <= 0 {
		return nil // perf may not have been allowed to look there
	}
	type entry struct{ call, caller string }
	entries := stack.GroupBy(inKernel, func(s stack.Stack) (entry, bool) {
		// Past the stubs that every system call goes through.
		i := slices.IndexFunc(s, func(f stack.Frame) bool { return f.File != stack.KernelFile && !strings.Contains(f.Base(), "Syscall") })
		if i < 0 {
			return entry{}, false
		}
		e := entry{call: s[i].Function}
		if culprit := s.CulpritIndex(); culprit >= 0 {
			e.caller = s[culprit].Function
		}
		return e, true
	})
	section := &report.Kernel{Share: round(inKernel.Total() / all.Total()), Entries: []report.KernelEntry{}}
	for _, g := range entries[:min(len(entries), most)] {
		functions := stack.GroupBy(g.Samples, func(s stack.Stack) (string, bool) { return s[0].Function, true })
		e := report.KernelEntry{Call: g.Key.call, Hottest: functions[0].Key, Share: round(g.Weight / all.Total())}
		if g.Key.caller != "" {
			caller := r.frame(g.Samples.Heaviest().Culprit())
			e.Caller = &caller
		}
		section.Entries = append(section.Entries, e)
	}
	return section
}
