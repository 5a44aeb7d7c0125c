package report

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// Host is what Linux measured in the window. Shares are of 1. A figure that could not be read is absent.
type Host struct {
	CPUs    int     `json:"cpus,omitempty"` // that the process may run on
	Cores   float64 `json:"cores_used"`
	Quota   *Quota  `json:"quota,omitempty"`
	NoQuota bool    `json:"no_quota,omitempty"` // the cgroup was seen, and has none

	// Shares of all the machine's processors.
	Others   *float64 `json:"other_processes,omitempty"`
	Stolen   *float64 `json:"stolen,omitempty"`
	DiskWait *float64 `json:"disk_wait,omitempty"`
	// Pressure is the share of the time that some task on the machine waited for cpu, memory or io.
	Pressure map[string]float64 `json:"pressure,omitempty"`

	Resident    int64        `json:"resident_bytes,omitempty"`
	MemoryLimit *MemoryLimit `json:"memory_limit,omitempty"`
	Threads     int          `json:"threads,omitempty"`

	Descriptors     int   `json:"descriptors,omitempty"` // at most
	DescriptorLimit int64 `json:"descriptor_limit,omitempty"`

	DiskRead    *float64 `json:"disk_read_bytes,omitempty"`
	DiskWritten *float64 `json:"disk_written_bytes,omitempty"`
	DiskFree    *float64 `json:"disk_free_bytes,omitempty"` // where the working directory is
	DiskSize    int64    `json:"disk_size_bytes,omitempty"`

	UDPDrops        *float64 `json:"udp_drops,omitempty"`        // at the process's own sockets
	ListenOverflows *float64 `json:"listen_overflows,omitempty"` // in its network namespace
}

// Quota is a cgroup's limit on CPU time, and what it did.
type Quota struct {
	Cores            float64 `json:"cores"`
	Period           float64 `json:"period_ms"`
	Periods          int64   `json:"periods"`
	ThrottledPeriods int64   `json:"throttled_periods"`
	Throttled        float64 `json:"throttled_ms"` // summed over processors, as the kernel counts it
	Stalled          float64 `json:"stalled"`      // the estimated share of the time in which the process could not run
}

// MemoryLimit is a cgroup's limit on memory, and what it did.
type MemoryLimit struct {
	Bytes int64 `json:"bytes"`
	Used  int64 `json:"used_bytes"` // at most, by the whole cgroup, without inactive file cache
	Hits  int64 `json:"hits"`
	Kills int64 `json:"oom_kills"`
}

// phrases gives the limits, and whatever else is out of the ordinary.
func (h *Host) phrases() []string {
	if h == nil {
		return nil
	}
	phrases := []string{when(h.NoQuota, "no CPU quota")}
	from := func(figure *float64, least float64, write func(float64) string, format string) {
		if figure != nil && *figure >= least {
			phrases = append(phrases, fmt.Sprintf(format, write(*figure)))
		}
	}
	if q := h.Quota; q != nil {
		phrases = append(phrases, fmt.Sprintf("quota of %.3g CPUs", q.Cores),
			fmt.Sprintf("throttled in %s of %s", units.Count(q.ThrottledPeriods), units.Plural(q.Periods, "period")))
	}
	from(h.Others, 0.25, units.Percent, "%s of the machine used by others")
	from(h.Stolen, 0.01, units.Percent, "%s stolen")
	for _, resource := range [][2]string{{"cpu", "CPU"}, {"memory", "memory"}, {"io", "disk"}} {
		share := h.Pressure[resource[0]]
		from(&share, 0.1, units.Percent, resource[1]+" pressure %s")
	}
	if m := h.MemoryLimit; m != nil {
		phrases = append(phrases, fmt.Sprintf("cgroup memory %s of %s", units.Bytes(float64(m.Used)), units.Bytes(float64(m.Bytes))))
	}
	if h.Descriptors > 0 {
		phrases = append(phrases, units.Count(h.Descriptors)+when(h.DescriptorLimit > 0, " of "+units.Count(h.DescriptorLimit))+" descriptors")
	}
	from(h.DiskWait, 0.05, units.Percent, "%s of the machine waiting for disk")
	if h.DiskFree != nil && *h.DiskFree < float64(h.DiskSize)/20 {
		from(h.DiskFree, 0, units.Bytes, "only %s of disk free")
	}
	from(h.UDPDrops, 1, units.Number, "%s datagrams dropped")
	from(h.ListenOverflows, 1, units.Number, "%s listen overflows on its network")
	return phrases
}
