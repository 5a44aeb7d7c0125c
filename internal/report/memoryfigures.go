package report

import "github.com/lagwhy/lagwhy/internal/base/units"

// MemoryFigures returns the figures that head the page of memory and GC.
func (r *Report) MemoryFigures() (figures []Vital) {
	add := func(label string, value float64, format func(float64) string) {
		if value > 0 {
			figures = append(figures, Vital{label, format(value)})
		}
	}
	if m := r.Memory; m != nil {
		add("Heap in use", float64(m.InUse), units.Bytes)
		add("Allocated a second", m.AllocatedRate, units.Bytes)
		add("Allocated a request", m.BytesPerRequest, units.Bytes)
	} else if r.GC != nil {
		add("Heap in use", float64(r.GC.LiveLast), units.Bytes)
	}
	if gc := r.GC; gc != nil {
		own := r.Recording.cycles()
		figures = append(figures, Vital{"GC cycles" + when(own > 0, ", besides recording’s "+units.Count(own)), units.Count(gc.Cycles)})
		add("GC’s share of the CPU", gc.CPUShare, units.Percent)
		add("Longest GC pause", gc.PauseMax, units.Millis)
		add("Longest other pause", gc.OtherPauseMax, units.Millis)
	}
	if r.Recording != nil {
		add("Longest pause by recording", r.Recording.PauseMax, units.Millis)
	}
	if r.Scheduler != nil {
		add("p99 wait for a processor", r.Scheduler.P99, units.Millis)
	}
	return figures
}
