//go:build live

package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/report"
)

// newQuota makes a cgroup that allows 10 ms of CPU in each 100, and returns the
// file that takes its members. It is removed after the processes that are started later.
func newQuota(t *testing.T) string {
	t.Helper()
	membership, _ := os.ReadFile("/proc/self/cgroup")
	var parent, file, quota string
	for line := range strings.Lines(string(membership)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if strings.Contains(","+fields[1]+",", ",cpu,") {
			parent, file, quota = "/sys/fs/cgroup/cpu"+fields[2], "cpu.cfs_quota_us", "10000"
		} else if fields[1] == "" && parent == "" {
			// In version 2, a cgroup with processes cannot give its children a controller.
			parent, file, quota = "/sys/fs/cgroup"+filepath.Dir(fields[2]), "cpu.max", "10000 100000"
		}
	}
	folder, err := os.MkdirTemp(parent, "lagwhy-test-")
	if err != nil {
		testenv.Lacks(t, "this machine does not allow a new cgroup: %v", err)
	}
	t.Cleanup(func() {
		if err := os.Remove(folder); err != nil {
			t.Error(err)
		}
	})
	if _, err := os.Stat(filepath.Join(folder, file)); err != nil {
		testenv.Lacks(t, "a new cgroup has no CPU controller: %v", err)
	}
	if err := os.WriteFile(filepath.Join(folder, file), []byte(quota), 0); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(folder, "cgroup.procs")
}

func TestHost(t *testing.T) {
	collecttest.NeedLinux(t)
	binary := testenv.Build(t, ".", "./testdata/hosted")
	testenv.Lagwhy(t)
	for _, c := range []struct {
		args          string
		quota, remote bool
		check         string
		want          report.Severity // "" for no problem
		says          string
	}{
		{args: "compute", quota: true, check: "cpu-throttling", want: report.Problem, says: "quota is 0.1 CPUs"},
		{args: "compute", quota: true, remote: true, check: "cpu-throttling", want: report.Problem, says: "quota is 0.1 CPUs"},
		{args: "indexer", quota: true, check: "cpu-throttling", want: report.Problem, says: "quota is 0.1 CPUs"},
		{args: "compute", check: "cpu-throttling"},
		{args: "backend", quota: true, check: "cpu-throttling", want: report.Note, says: "not why requests are slow"},
		{args: "files", check: "descriptor-limit", want: report.Problem, says: "main.readSettings"},
		{args: "files fixed", check: "descriptor-limit"},
		{args: "mmap", check: "heap-leak", want: report.Note, says: "outside the Go heap"},
		{args: "mmap fixed", check: "heap-leak"},
		{args: "datagrams", check: "overload", says: "dropped at its UDP sockets"},
		{args: "datagrams fixed", check: "overload"},
		{args: "accept", check: "overload", says: "listen queue overflowed"},
	} {
		t.Run(fmt.Sprintf("%s quota=%t remote=%t", c.args, c.quota, c.remote), func(t *testing.T) {
			t.Parallel()
			var members string
			if c.quota {
				members = newQuota(t)
			}
			addresses, process := collecttest.Start(t, binary, strings.Fields(c.args)...)
			target, service, _ := strings.Cut(addresses, " ")
			if c.quota {
				if err := os.WriteFile(members, []byte(strconv.Itoa(process.Pid)), 0); err != nil {
					t.Fatal(err)
				}
			}
			if c.remote {
				// Behind a proxy the process cannot be found, so the counters must come from its agent.
				proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target}))
				defer proxy.Close()
				target = proxy.URL
			}
			rate := map[bool]string{true: "25", false: "50"}[c.quota]
			run := newCollector(t, "diagnose", target, "--load", "http://"+service, "--rate", rate, "--duration", "4s", "--warmup", "0", "--format", "json")
			var got report.Report
			if err := json.Unmarshal([]byte(run.wantStatus(t, 0).stdout.String()), &got); err != nil {
				t.Fatal(err)
			}
			if got.Host == nil || got.Host.Descriptors == 0 || got.Host.Resident == 0 || c.quota && got.Host.Quota.ThrottledPeriods == 0 {
				t.Fatalf("the host's section is %+v", got.Host)
			}
			var found report.Finding
			for _, f := range got.Findings {
				if f.Check == c.check && found.Check == "" {
					found = f
				}
			}
			text, _ := json.Marshal(found)
			if c.want != "" && found.Severity != c.want || c.says == "" && found.Severity == report.Problem || !strings.Contains(string(text), c.says) {
				t.Errorf("want %s %q, saying %q; got %s of %+v", c.check, c.want, c.says, text, got.Findings)
			}
		})
	}
}

func TestKernelStacks(t *testing.T) {
	collecttest.NeedLinux(t)
	if os.Geteuid() != 0 {
		testenv.Lacks(t, "needs root, to sample the kernel")
	}
	saved := filepath.Join(t.TempDir(), "busy.lagwhy")
	run := newCollector(t, "run", filepath.Join(testenv.Root(), "internal", "collect", "kernel", "testdata", "busy"), "--kernel", "--duration", "2s", "-o", saved)
	collecttest.WantText(t, &run.wantStatus(t, 0).stdout, "Kernel", "under syscall.read from main.handle")
	folded := newCollector(t, "export", saved, "--profile", "kernel", "--format", "folded").wantStatus(t, 0).stdout.String()
	if !regexp.MustCompile(`main\.handle;os\.\(\*File\)\.Read;.*;vfs_read`).MatchString(folded) {
		t.Errorf("no stack leads from the handler into the kernel:\n%s", folded)
	}
}
