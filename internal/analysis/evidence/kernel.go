package evidence

import "github.com/lagwhy/lagwhy/internal/format/capture"

// joinKernel also lets the kernel's samples stand in for a CPU profile where Go took none.
func (g *gathering) joinKernel() {
	for _, p := range g.profiles[capture.Kernel] {
		g.Kernel = append(g.Kernel, column(p.Profile, "cpu")...)
	}
	if len(g.profiles[capture.CPU]) == 0 && (g.Trace == nil || len(g.Trace.Samples) == 0) {
		g.profiles[capture.CPU] = g.profiles[capture.Kernel]
	}
}
