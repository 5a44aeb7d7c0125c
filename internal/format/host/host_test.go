package host_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	agent "github.com/lagwhy/lagwhy/internal/collect/lagwhy_agent"
	"github.com/lagwhy/lagwhy/internal/format/host"
)

type tree map[string]string

func (files tree) write(t testing.TB, root string) {
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// record samples a made-up machine before and after a change.
func record(t testing.TB, before, after tree) []byte {
	root := t.TempDir()
	tree{
		"proc/7/stat":        "7 (a) b (c) S 1 7 7 0 -1 4194560 10 0 0 0 100 50 0 0 20 0 9 0 33 1000 200 18446744073709551615 4194304 9999999\n",
		"proc/7/status":      "Name:\ta) b (c\nVmRSS:\t    2048 kB\nRssAnon:\t    1024 kB\nRssShmem:\t       0 kB\nThreads:\t9\nCpus_allowed_list:\t0-3,8\n",
		"proc/7/limits":      "Max processes             63000                63000                processes\nMax open files            1024                 4096                 files\n",
		"proc/7/net/netstat": "TcpExt: SyncookiesSent ListenOverflows ListenDrops\nTcpExt: 0 4 9\nIpExt: InNoRoutes\nIpExt: 0\n",
		"proc/7/fd/0":        "",
		"proc/stat":          "cpu  100 0 100 700 50 0 0 50 0 0\ncpu0 1 2 3\n",
		"proc/pressure/io":   "some avg10=0.00 avg60=0.00 avg300=0.00 total=1000000\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=5\n",
	}.write(t, root)
	before.write(t, root)
	var out bytes.Buffer
	err := agent.Host{PID: 7, Root: root}.Record(&out, time.Second, func(time.Duration) bool {
		tree{
			"proc/7/stat":        "7 (a) b (c) S 1 7 7 0 -1 4194560 10 0 0 0 130 70 0 0 20 0 9 0 33 1000 200\n",
			"proc/7/net/netstat": "TcpExt: SyncookiesSent ListenOverflows ListenDrops\nTcpExt: 0 16 99\n",
			"proc/stat":          "cpu  200 0 100 750 75 0 0 75 0 0\n",
			"proc/pressure/io":   "some avg10=0.00 avg60=0.00 avg300=0.00 total=1250000\n",
		}.write(t, root)
		after.write(t, root)
		time.Sleep(20 * time.Millisecond) // past a tick of the coarsest clock
		return false
	})
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// Each machine has a quota of 1.5 CPUs and a limit of 1,000,000 bytes.
var machines = map[string][2]tree{
	"version 1, in a container that sees only its own part": {{
		"proc/7/cgroup": "5:cpuset:/x\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n0::/\n",
		"proc/self/mountinfo": "1 0 0:1 / /cg/unified rw - cgroup2 none rw\n2 0 0:2 / /cg/cpuset rw - cgroup none rw,cpuset\n" +
			"3 0 0:3 /docker/a /cg/cpu,cpuacct rw shared:9 - cgroup none rw,cpu,cpuacct\n4 0 0:4 /docker/a /cg/memory rw - cgroup none rw,memory\n",
		"cg/cpu,cpuacct/cpu.cfs_quota_us": "150000\n", "cg/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
		"cg/cpu,cpuacct/cpu.stat":         "nr_periods 10\nnr_throttled 1\nthrottled_time 1000000000\n",
		"cg/memory/memory.limit_in_bytes": "1000000\n", "cg/memory/memory.usage_in_bytes": "900000\n", "cg/memory/memory.failcnt": "1\n",
		"cg/memory/memory.stat": "inactive_file 5\ntotal_inactive_file 100000\n", "cg/memory/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 0\n",
	}, {
		"cg/cpu,cpuacct/cpu.stat":  "nr_periods 20\nnr_throttled 5\nthrottled_time 1250000000\n",
		"cg/memory/memory.failcnt": "4\n", "cg/memory/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n",
	}},
	"version 2, with the limits on a parent": {{
		"proc/7/cgroup": "0::/pod/app\n", "proc/self/mountinfo": `1 0 0:1 / /c\040g rw - cgroup2 cgroup2 rw,nsdelegate` + "\n",
		"c g/pod/app/cpu.max": "max 100000\n", "c g/pod/app/cpu.stat": "usage_usec 5\nnr_periods 0\nnr_throttled 0\nthrottled_usec 0\n", "c g/pod/app/memory.max": "max\n",
		"c g/pod/cpu.max": "75000 50000\n", "c g/pod/cpu.stat": "usage_usec 5\nnr_periods 10\nnr_throttled 1\nthrottled_usec 1000000\n",
		"c g/pod/memory.max": "1000000\n", "c g/pod/memory.high": "max\n", "c g/pod/memory.current": "900000\n",
		"c g/pod/memory.stat": "anon 1\ninactive_file 100000\n", "c g/pod/memory.events": "low 0\nhigh 0\nmax 1\noom 0\noom_kill 0\n",
	}, {
		"c g/pod/cpu.stat":      "usage_usec 9\nnr_periods 20\nnr_throttled 5\nthrottled_usec 1250000\n",
		"c g/pod/memory.events": "low 0\nhigh 1\nmax 3\noom 1\noom_kill 1\n",
	}},
}

func TestBothCgroupVersions(t *testing.T) {
	for name, machine := range machines {
		t.Run(name, func(t *testing.T) {
			data := record(t, machine[0], machine[1])
			f, err := host.Read(bytes.NewReader(append(data, `{"time":"20`...)))
			if err != nil || !host.Recognise(data) {
				t.Fatal(err, string(data))
			}
			if len(f.Quotas) != 1 || len(f.Memory) != 1 || !f.SawCgroup || len(f.Warnings) != 1 || strings.Contains(string(data), "4194304") {
				t.Fatalf("%+v from %s", f, data)
			}
			q, m := f.Quotas[0], f.Memory[0]
			for what, pair := range map[string][2]float64{
				"cores": {q.Cores(), 1.5}, "periods": {q.Periods.Gain(), 10}, "throttled periods": {q.ThrottledPeriods.Gain(), 4}, "throttled": {q.Throttled.Gain(), 0.25},
				"limit": {m.Bytes, 1e6}, "used": {m.Used.Last(), 8e5}, "hits": {m.Hits.Gain(), 3}, "kills": {m.Kills.Gain(), 1},
				"cpu": {f.CPU.Gain(), 0.5}, "cpus": {float64(f.CPUs), 5}, "resident": {f.Resident.Last(), 2 << 20}, "threads": {f.Threads.Last(), 9},
				"descriptors": {f.Descriptors.Last(), 1}, "their limit": {f.DescriptorLimit, 1024}, "overflows": {f.ListenOverflows.Gain(), 12},
				"machine": {f.MachineTotal.Gain(), 2}, "stolen": {f.Stolen.Gain(), 0.25}, "disk wait": {f.DiskWait.Gain(), 0.25}, "pressure": {f.IOPressure.Gain(), 0.25},
			} {
				if pair[0] != pair[1] {
					t.Errorf("%s: got %v, want %v", what, pair[0], pair[1])
				}
			}
		})
	}
}

func TestWhatCannotBeReadIsAbsent(t *testing.T) {
	outside := tree{"proc/7/cgroup": "0::/../other\n", "proc/self/mountinfo": "1 0 0:1 / /cg rw - cgroup2 none rw\n", "cg/cpu.stat": "usage_usec 1\n"}
	f, err := host.Read(bytes.NewReader(record(t, outside, nil)))
	if err != nil || f.SawCgroup || len(f.CPUPressure) > 0 || len(f.DiskRead) > 0 {
		t.Errorf("%+v, %v", f, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, machine := range machines {
		f.Add(record(f, machine[0], machine[1]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := host.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		for _, q := range file.Quotas {
			if !(q.Cores() > 0) || len(q.Throttled) != len(q.ThrottledPeriods) {
				t.Errorf("%+v", q)
			}
		}
	})
}
