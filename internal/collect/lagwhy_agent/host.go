// Code generated from agent/host.go. DO NOT EDIT.

package agent

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// A Host copies Linux's counters about one process, and leaves their meaning to
// the reader. It is exported for lagwhy, which uses it on processes that have
// no agent; a program that has one needs only Start.
type Host struct {
	PID  int    // 0 for this process
	Root string // the folder that holds proc and sys; "" for the real ones
}

// A hostReading is one line of the host stream. It holds the files that have changed.
type hostReading struct {
	Time  time.Time         `json:"time"`
	Full  bool              `json:"full,omitempty"` // every file was read, not only those that follow a quota
	Files map[string]string `json:"files"`
}

// Record writes readings until pause, which waits for the time given, reports
// false or the process is gone. length is the time expected, and sets their pace.
func (h Host) Record(w io.Writer, length time.Duration, pause func(time.Duration) bool) error {
	process := h.Root + "/proc/self"
	if h.PID != 0 {
		process = h.Root + "/proc/" + strconv.Itoa(h.PID)
	}
	if _, err := os.ReadFile(process + "/stat"); err != nil {
		return err
	}
	quick, slow := h.counters(process)
	fullEvery := longer(250*time.Millisecond, length/200)
	step := fullEvery
	if len(quick) > 1 {
		// A quota stops a process for part of each 100 ms, and a request must be placed inside or outside that part.
		step = longer(20*time.Millisecond, length/30000)
	}

	out, sent := json.NewEncoder(w), map[string]string{}
	var lastFull, lastCensus time.Time
	for more := true; ; more = pause(step) {
		now := hostReading{Time: time.Now(), Files: map[string]string{}}
		readFiles(quick, now.Files)
		if now.Full = !more || now.Time.Sub(lastFull) >= fullEvery; now.Full {
			lastFull = now.Time
			readFiles(slow, now.Files)
			readHostFigures(process, now.Files)
			if !more || now.Time.Sub(lastCensus) >= 3*fullEvery {
				lastCensus = now.Time
				takeCensus(process, now.Files)
			}
			// A process that has ended keeps its files, without its memory, until it is reaped.
			if status, err := os.ReadFile(process + "/status"); os.IsNotExist(err) || err == nil && !strings.Contains(string(status), "VmRSS") {
				return nil
			}
		}
		for name, text := range now.Files {
			if sent[name] == text {
				delete(now.Files, name)
			}
			sent[name] = text
		}
		if err := out.Encode(now); err != nil || !more {
			return err
		}
	}
}

func longer(a, b time.Duration) time.Duration {
	if a > b {
		return a
	}
	return b
}

// counters returns the paths of the files to read, by their names in the stream.
func (h Host) counters(process string) (quick, slow map[string]string) {
	quick = map[string]string{"process/stat": process + "/stat"}
	slow = map[string]string{"system/stat": h.Root + "/proc/stat"}
	for _, name := range []string{"status", "limits", "io", "net/netstat"} {
		slow["process/"+name] = process + "/" + name
	}
	for _, name := range []string{"cpu", "memory", "io"} {
		slow["system/pressure/"+name] = h.Root + "/proc/pressure/" + name
	}
	add := func(to map[string]string, level int, folder string, names ...string) {
		for _, name := range names {
			if _, err := os.Stat(folder + "/" + name); err == nil {
				to["cgroup/"+strconv.Itoa(level)+"/"+name] = folder + "/" + name
			}
		}
	}
	for level, folder := range h.cgroups(process, "cpu") {
		add(slow, level, folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
		if setsLimit(folder, "cpu.max", "cpu.cfs_quota_us") {
			add(quick, level, folder, "cpu.stat")
		} else if level == 0 {
			add(slow, level, folder, "cpu.stat") // shows that the cgroup could be seen
		}
	}
	for level, folder := range h.cgroups(process, "memory") {
		if setsLimit(folder, "memory.max", "memory.high", "memory.limit_in_bytes") {
			add(slow, level, folder, "memory.max", "memory.high", "memory.current", "memory.events", "memory.stat",
				"memory.limit_in_bytes", "memory.usage_in_bytes", "memory.failcnt", "memory.oom_control")
		}
	}
	return quick, slow
}

// setsLimit reports whether any of the files holds a number short of version 1's "unlimited".
func setsLimit(folder string, names ...string) bool {
	for _, name := range names {
		text, _ := os.ReadFile(folder + "/" + name)
		first, _, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
		if n, err := strconv.ParseInt(first, 10, 64); err == nil && n > 0 && n < 1<<62 {
			return true
		}
	}
	return false
}

// cgroups returns the folder of the process's cgroup for a controller, and then
// those of its visible ancestors, whose limits bind it too.
func (h Host) cgroups(process, controller string) (folders []string) {
	listed := func(list string) bool { return strings.Contains(","+list+",", ","+controller+",") }
	membership, _ := os.ReadFile(process + "/cgroup")
	group, filesystem := "", ""
	for _, line := range strings.Split(string(membership), "\n") {
		switch fields := strings.SplitN(line, ":", 3); {
		case len(fields) < 3:
		case listed(fields[1]):
			group, filesystem = fields[2], "cgroup"
		case fields[1] == "" && filesystem == "":
			group, filesystem = fields[2], "cgroup2"
		}
	}
	if strings.HasPrefix(group, "/..") {
		return nil // outside our cgroup namespace
	}
	mounts, _ := os.ReadFile(h.Root + "/proc/self/mountinfo")
	for _, line := range strings.Split(string(mounts), "\n") {
		before, after, _ := strings.Cut(line, " - ")
		mount, kind := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(kind) < 3 || kind[0] != filesystem || filesystem == "cgroup" && !listed(kind[2]) {
			continue
		}
		// A container's mount shows only its own part of the tree.
		top := strings.TrimSuffix(mountEscapes.Replace(mount[3]), "/")
		if !strings.HasPrefix(group+"/", top+"/") {
			continue
		}
		for inside := path.Clean("/" + group[len(top):]); ; inside = path.Dir(inside) {
			folders = append(folders, h.Root+path.Join(mountEscapes.Replace(mount[4]), inside))
			if inside == "/" {
				return folders
			}
		}
	}
	return nil
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\134`, `\`)

// readFiles leaves out what this kernel lacks or this user may not read.
func readFiles(paths, into map[string]string) {
	for name, file := range paths {
		data, err := os.ReadFile(file)
		if err != nil {
			continue
		}
		switch text := string(data); name {
		case "system/stat":
			into[name], _, _ = strings.Cut(text, "\n") // the rest is long on a large machine
		case "process/stat":
			into[name] = withoutAddresses(text)
		default:
			into[name] = text
		}
	}
}

// withoutAddresses cuts /proc/PID/stat after the resident size: what follows gives away the memory's layout.
func withoutAddresses(stat string) string {
	const kept = 22 // after the name
	name := strings.LastIndexByte(stat, ')') + 1
	if fields := strings.Fields(stat[name:]); len(fields) > kept {
		return stat[:name] + " " + strings.Join(fields[:kept], " ")
	}
	return stat
}

func (a *Agent) serveHost(w http.ResponseWriter, r *http.Request) {
	if runtime.GOOS != "linux" {
		refuse(w, http.StatusNotImplemented, "the host's counters need Linux")
		return
	}
	rec := a.newRecording(r, 0)
	end := time.Now().Add(rec.length)
	err := Host{}.Record(newStream(w), rec.length, func(d time.Duration) bool {
		if left := time.Until(end); left <= d {
			rec.pause(left)
			return false
		}
		return rec.pause(d)
	})
	if _, unreadable := err.(*os.PathError); unreadable { //nolint:errorlint // it is not wrapped
		refuse(w, http.StatusInternalServerError, err.Error())
	}
}
