package diagnosis

import (
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/format/host"
	"github.com/lagwhy/lagwhy/internal/report"
)

func hostSection(ev *evidence.Evidence) *report.Host {
	h := ev.Host
	if h == nil {
		return nil
	}
	measured := func(from host.Series, figure float64) *float64 {
		if len(from) < 2 {
			return nil
		}
		return &figure
	}
	gain := func(s host.Series) *float64 { return measured(s, s.Gain()) }
	share := func(s host.Series) *float64 { return measured(s, round(h.OfMachine(s))) }
	section := &report.Host{
		CPUs: h.CPUs, Cores: round(h.CPU.Rate()), NoQuota: h.SawCgroup && h.Quota == nil,
		Others: measured(h.MachineBusy, round(h.Others())), Stolen: share(h.Stolen), DiskWait: share(h.DiskWait), Pressure: map[string]float64{},
		Resident: int64(h.Resident.Last()), Threads: int(h.Threads.Last()),
		Descriptors: int(h.Descriptors.Peak()), DescriptorLimit: int64(h.DescriptorLimit),
		DiskRead: gain(h.DiskRead), DiskWritten: gain(h.DiskSent), DiskSize: int64(h.DiskSize),
		UDPDrops: gain(h.UDPDrops), ListenOverflows: gain(h.ListenOverflows),
	}
	if h.DiskSize > 0 {
		section.DiskFree = &h.DiskFree
	}
	for name, waited := range map[string]host.Series{"cpu": h.CPUPressure, "memory": h.MemoryPressure, "io": h.IOPressure} {
		if len(waited) > 1 {
			section.Pressure[name] = round(min(waited.Rate(), 1))
		}
	}
	if q := h.Quota; q != nil {
		section.Quota = &report.Quota{
			Cores: round(q.Cores()), Period: ms(q.Period), Periods: int64(q.Periods.Gain()), ThrottledPeriods: int64(q.ThrottledPeriods.Gain()),
			Throttled: round(1000 * q.Throttled.Gain()), Stalled: round(h.Stalled()),
		}
	}
	if m := h.Limit; m != nil {
		section.MemoryLimit = &report.MemoryLimit{Bytes: int64(m.Bytes), Used: int64(m.Used.Peak()), Hits: int64(m.Hits.Gain()), Kills: int64(m.Kills.Gain())}
	}
	return section
}
