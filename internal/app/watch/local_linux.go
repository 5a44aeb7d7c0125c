package watch

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"

	"github.com/prometheus/procfs"

	"github.com/lagwhy/lagwhy/internal/collect"
)

// findLocally looks for the subject on this machine. The port's owner may be a
// proxy such as kubectl port-forward, so it must have the subject's name too.
func (s *subject) findLocally(target *collect.Target) {
	u, err := url.Parse(target.String())
	if err != nil || s.name == "" || (u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()) {
		return
	}
	isTarget := func(address netip.AddrPort) bool {
		host := address.Addr()
		return strconv.Itoa(int(address.Port())) == u.Port() && (u.Hostname() == "localhost" || host.IsUnspecified() || host.String() == u.Hostname())
	}
	all, _ := procfs.AllProcs()
	for _, process := range all {
		if arguments, _ := process.CmdLine(); len(arguments) == 0 || programName(arguments[0]) != s.name {
			continue
		}
		if addresses, _ := collect.Listening(process.PID); slices.ContainsFunc(addresses, isTarget) {
			if s.pid = process.PID; !s.agent {
				environment, _ := process.Environ() // without it the settings stay unknown
				s.process, _ = collect.DescribeProgram(fmt.Sprintf("/proc/%d/exe", s.pid), environment)
			}
			return
		}
	}
}

// addLocalFigures adds what the kernel knows better than the process.
func (s *subject) addLocalFigures(t *totals) {
	if s.pid == 0 {
		return
	}
	process, err := procfs.NewProc(s.pid)
	var stat procfs.ProcStat
	if err == nil {
		stat, err = process.Stat()
	}
	if err != nil {
		t.replaced = true // something else has answered at its address
		return
	}
	t.gauges = slices.DeleteFunc(t.gauges, func(v value) bool { return v.figure == Resident || v.figure == Threads })
	t.gauges = append(t.gauges,
		value{figure: Resident, amount: float64(stat.ResidentMemory()), grade: exact},
		value{figure: Threads, amount: float64(stat.NumThreads), grade: exact})
	t.counters[CPU] = counter{stat.CPUTime(), wallClock(), exact}
}
