package host

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// files is the latest text of each file. A figure that they lack is NaN, which no series takes.
type files map[string]string

// ticksPerSecond is USER_HZ, which is the same on every architecture that Go runs on.
const ticksPerSecond = 100

var absent = math.NaN()

func (s *Series) add(at time.Time, value float64) {
	if !math.IsNaN(value) {
		*s = append(*s, Point{at, value})
	}
}

// keep sets a figure that is present.
func keep(to *float64, value float64) {
	if !math.IsNaN(value) {
		*to = value
	}
}

// field returns one of a text's fields as a whole number.
func field(text string, index int) float64 {
	if fields := strings.Fields(text); index < len(fields) {
		if n, err := strconv.ParseUint(fields[index], 10, 62); err == nil {
			return float64(n)
		}
	}
	return absent
}

// after returns the rest of the line that starts with key and white space.
func after(text, key string) string {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, key); ok && strings.IndexAny(rest, " \t") == 0 {
			return rest
		}
	}
	return ""
}

func value(text, key string) float64 { return field(after(text, key), 0) }

// either returns the first figure that is present.
func either(figures ...float64) float64 {
	if i := slices.IndexFunc(figures, func(x float64) bool { return !math.IsNaN(x) }); i >= 0 {
		return figures[i]
	}
	return absent
}

func (now files) processCPU() float64 {
	const user, system = 11, 12
	// The program's name may hold spaces and brackets.
	stat := now["process/stat"]
	stat = stat[strings.LastIndexByte(stat, ')')+1:]
	return (field(stat, user) + field(stat, system)) / ticksPerSecond
}

func (f *File) readProcess(at time.Time, now files) {
	status := now["process/status"]
	f.Resident.add(at, 1024*value(status, "VmRSS:"))
	f.Anonymous.add(at, 1024*(value(status, "RssAnon:")+value(status, "RssShmem:")))
	f.Threads.add(at, value(status, "Threads:"))
	f.CPUs = countCPUs(after(status, "Cpus_allowed_list:"))
	f.DiskRead.add(at, value(now["process/io"], "read_bytes:"))
	f.DiskSent.add(at, value(now["process/io"], "write_bytes:"))
	f.Descriptors.add(at, field(now["descriptors"], 0))
	keep(&f.DescriptorLimit, value(now["process/limits"], "Max open files"))
	f.DescriptorKinds = map[string]float64{}
	for _, kind := range []string{"file", "socket", "pipe", "other"} {
		if n := value(now["descriptor-kinds"], kind); n > 0 {
			f.DescriptorKinds[kind] = n
		}
	}
}

// countCPUs reads a list such as "0-3,8".
func countCPUs(list string) (n int) {
	for span := range strings.SplitSeq(list, ",") {
		first, last, _ := strings.Cut(span, "-")
		if size := either(field(last, 0), field(first, 0)) - field(first, 0) + 1; size > 0 && size < 1<<16 {
			n += int(size)
		}
	}
	return n
}

func (f *File) readMachine(at time.Time, now files) {
	const user, nice, system, idle, iowait, irq, softirq, steal = 0, 1, 2, 3, 4, 5, 6, 7
	ticks := after(now["system/stat"], "cpu")
	seconds := func(columns ...int) (sum float64) {
		for _, column := range columns {
			sum += field(ticks, column)
		}
		return sum / ticksPerSecond
	}
	busy := seconds(user, nice, system, irq, softirq)
	f.MachineBusy.add(at, busy)
	f.MachineTotal.add(at, busy+seconds(idle, iowait, steal))
	f.Stolen.add(at, seconds(steal))
	f.DiskWait.add(at, seconds(iowait))
	for name, series := range map[string]*Series{"cpu": &f.CPUPressure, "memory": &f.MemoryPressure, "io": &f.IOPressure} {
		_, total, _ := strings.Cut(after(now["system/pressure/"+name], "some"), "total=")
		series.add(at, field(total, 0)/1e6)
	}
	keep(&f.DiskFree, value(now["disk"], "free"))
	keep(&f.DiskSize, value(now["disk"], "size"))
}

// readSockets is given the table of sockets if it has changed.
func (f *File) readSockets(at time.Time, changed string, now files) {
	// A line of names, and then a line of values.
	if _, extended, ok := strings.Cut(now["process/net/netstat"], "TcpExt:"); ok {
		names, values, _ := strings.Cut(extended, "TcpExt:")
		if i := slices.Index(strings.Fields(names), "ListenOverflows"); i >= 0 {
			f.ListenOverflows.add(at, field(values, i))
		}
	}
	if now["sockets"] == "" {
		return
	}
	dropped, queue := f.UDPDrops.Last(), f.AcceptQueue.Last()
	if changed != "" {
		queue = 0
	}
	for line := range strings.Lines(changed) {
		switch fields := strings.Fields(line); {
		case len(fields) != 4:
		case fields[0] == "udp":
			// Each socket counts from its own start, and takes its count with it when it closes.
			if drops := field(line, 3); drops > f.drops[fields[1]] {
				dropped, f.drops[fields[1]] = dropped+drops-f.drops[fields[1]], drops
			}
		case fields[0] == "tcp":
			_, received, _ := strings.Cut(fields[2], ":")
			waiting, _ := strconv.ParseUint(received, 16, 32)
			queue = max(queue, float64(waiting))
		}
	}
	f.UDPDrops.add(at, dropped)
	f.AcceptQueue.add(at, queue)
}

// levels are the limits met so far, by how far above the process's own cgroup they are.
type levels struct {
	quotas map[int]*Quota
	memory map[int]*MemoryLimit
}

func (l levels) read(r reading, now files) {
	for level := range maxLevels {
		prefix := "cgroup/" + strconv.Itoa(level) + "/"
		file := func(name string) string { return now[prefix+name] }
		if stat := file("cpu.stat"); stat != "" {
			l.readQuota(level, r.Time, stat, file)
		}
		if r.Full {
			l.readMemory(level, r.Time, file)
		}
	}
}

// readQuota tries version 2's name for each figure, and then version 1's.
func (l levels) readQuota(level int, at time.Time, stat string, file func(string) string) {
	const longest = 1e12 // microseconds, short of overflowing a duration
	allowed := either(field(file("cpu.max"), 0), field(file("cpu.cfs_quota_us"), 0))
	period := either(field(file("cpu.max"), 1), field(file("cpu.cfs_period_us"), 0))
	periods, stopped := value(stat, "nr_periods"), value(stat, "nr_throttled")
	throttled := either(value(stat, "throttled_usec")/1e6, value(stat, "throttled_time")/1e9)
	if valid := allowed > 0 && period > 0 && allowed+period < longest && periods+stopped+throttled >= 0; !valid {
		return
	}
	if l.quotas[level] == nil {
		l.quotas[level] = &Quota{}
	}
	q := l.quotas[level]
	q.Allowed, q.Period = time.Duration(allowed)*time.Microsecond, time.Duration(period)*time.Microsecond
	q.Periods.add(at, periods)
	q.ThrottledPeriods.add(at, stopped)
	q.Throttled.add(at, throttled)
}

func (l levels) readMemory(level int, at time.Time, file func(string) string) {
	hard := either(field(file("memory.max"), 0), field(file("memory.limit_in_bytes"), 0))
	high := field(file("memory.high"), 0)
	limit := either(min(hard, high), hard, high)
	if math.IsNaN(limit) || limit == 0 {
		return
	}
	if l.memory[level] == nil {
		l.memory[level] = &MemoryLimit{}
	}
	m, stat, events := l.memory[level], file("memory.stat"), file("memory.events")
	used := either(field(file("memory.current"), 0), field(file("memory.usage_in_bytes"), 0))
	m.Bytes = limit
	m.Used.add(at, max(used-either(value(stat, "total_inactive_file"), value(stat, "inactive_file"), 0), 0))
	m.Hits.add(at, either(value(events, "max")+value(events, "high"), field(file("memory.failcnt"), 0)))
	m.Kills.add(at, either(value(events, "oom_kill"), value(file("memory.oom_control"), "oom_kill")))
}
