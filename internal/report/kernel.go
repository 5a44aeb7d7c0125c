package report

import "github.com/lagwhy/lagwhy/internal/base/units"

// Kernel is the CPU time that the process spent in the kernel, from --kernel or perf.
type Kernel struct {
	Share   float64       `json:"share"` // of the process's CPU time
	Entries []KernelEntry `json:"entries"`
}

// A KernelEntry is the kernel's work for one call in the process.
type KernelEntry struct {
	Call    string  `json:"call"`             // such as syscall.write or runtime.futex
	Caller  *Frame  `json:"caller,omitempty"` // the innermost frame outside the standard library
	Hottest string  `json:"hottest"`          // the kernel function with the most time of its own
	Share   float64 `json:"share"`
}

func (k *Kernel) phrases() []string {
	if k == nil {
		return nil
	}
	phrases := []string{units.Percent(k.Share) + " of the CPU time"}
	for _, e := range k.Entries[:min(len(k.Entries), 3)] {
		phrase := units.Percent(e.Share) + " under " + (&Frame{Function: e.Call}).Short()
		if e.Caller != nil && e.Caller.Function != e.Call {
			phrase += " from " + e.Caller.Short()
		}
		phrases = append(phrases, when(e.Share >= 0.02, phrase))
	}
	return phrases
}
