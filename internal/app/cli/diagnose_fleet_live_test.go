//go:build live

package cli_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/fleet/fleettest"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/report"
)

// startPrometheus returns the address of a server that has the instances in its job shop, and itself in another.
func startPrometheus(t *testing.T, instances []string) string {
	program, dir, address := testenv.Program(t, "prometheus"), t.TempDir(), collecttest.FreeAddress(t)
	config := fmt.Sprintf(`scrape_configs:
- {job_name: shop, params: {token: [secret-scrape]}, static_configs: [{targets: ['%s']}]}
- {job_name: itself, static_configs: [{targets: ['%s']}]}
`, strings.Join(instances, "', '"), address)
	if err := os.WriteFile(filepath.Join(dir, "config.yml"), []byte(config), 0o666); err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	cmd := exec.Command(program, "--config.file=config.yml", "--storage.tsdb.path=data", "--web.listen-address="+address)
	cmd.Dir, cmd.Stderr = dir, &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(stop)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if response, err := http.Get("http://" + address + "/api/v1/targets"); err == nil {
			body, _ := io.ReadAll(response.Body)
			if response.Body.Close(); bytes.Count(body, []byte(`"scrapeUrl"`)) == len(instances)+1 {
				return address
			}
		}
	}
	stop()
	t.Fatalf("Prometheus did not find its targets:\n%s", &log)
	return ""
}

func TestFleetFromPrometheusNamesTheBadInstance(t *testing.T) {
	instances := fleettest.StartFleet(t, 5, map[int][]string{3: {"-bad"}})
	prometheus := inFront(t, startPrometheus(t, instances), func(r *http.Request) bool {
		return r.Header.Get("Authorization") == "Bearer secret-prometheus" && r.Header.Get("X-Pprof") == ""
	})
	diagnose := func(args ...string) *collector {
		c := newCollector(t, append([]string{"diagnose", "--prometheus", prometheus, "--target-header", "X-Pprof: secret-pprof"}, args...)...)
		c.Env = append(c.Env, "LAGWHY_PROMETHEUS_HEADER=Authorization: Bearer secret-prometheus")
		return c
	}
	collecttest.WantText(t, &diagnose("--job", "shop", "--prometheus-header", "Authorization: wrong").wantStatus(t, 2).stderr, "401", "--prometheus-header")
	collecttest.WantText(t, &diagnose("--job", "shopp").wantStatus(t, 2).stderr, "one of: itself, shop")
	collecttest.WantText(t, &diagnose("--job", "shop").wantStatus(t, 2).stderr, "no instance could be measured", "404", "--pprof-url")

	folder := filepath.Join(t.TempDir(), "shop")
	c := diagnose("--job", "shop", "--pprof-url", "{host}:{port}/admin", "--load", "http://{host}:{port}/work",
		"--source", fleettest.Dir(), "--duration", "3s", "--format", "json", "--fail-on", "problem", "-o", folder).wantStatus(t, 1)
	r := c.fleetReport(t)
	if len(r.Fleet.Instances) != 5 || len(r.Fleet.Outliers) != 1 || r.Fleet.Outliers[0].Name != instances[3] {
		t.Fatalf("want five instances, and %s as the one outlier:\n%s", instances[3], &c.stdout)
	}
	first := r.Findings[0]
	if first.Check != "lock-contention" || first.Culprit.Function != "main.recount" || first.Culprit.Source == "" || !slices.Equal(first.Instances, instances[3:4]) {
		t.Errorf("the first finding is %+v", first)
	}
	wantNoSecret(t, c, folder)

	again := newCollector(t, "analyze", folder, "--format", "json", "--fail-on", "problem").wantStatus(t, 1).fleetReport(t)
	if again.Capture = folder; !sameJSON(r, again) {
		t.Errorf("the folder gives another report: %+v", again)
	}
	text := newCollector(t, "analyze", folder).wantStatus(t, 0)
	collecttest.WantText(t, &text.stdout, "OUTLIER  "+instances[3], "more waiting on a lock", "On 1 of 5 instances")
	var problems []string
	for _, f := range r.Problems() {
		problems = append(problems, f.ID)
	}
	accepted := newCollector(t, "analyze", folder, "--format", "markdown", "--fail-on", "problem", "--ignore", strings.Join(problems, ",")).wantStatus(t, 0)
	collecttest.WantText(t, &accepted.stdout, "### Outlier: "+instances[3], "(ignored)", "| median of 5 |")
}

// Counts and sizes hold on a starved machine, where times and CPU samples do not.
func TestFleetNamesWhatAnInstanceHoldsAndHowItIsSet(t *testing.T) {
	t.Parallel()
	instances := fleettest.StartFleet(t, 3, map[int][]string{
		0: {"-watchers=1000", "GOMAXPROCS=3"}, 1: {"-cache=150", "GOMAXPROCS=2"}, 2: {"-reply=2000", "GOMAXPROCS=2"},
	})
	c := newCollector(t, "diagnose", "crowded="+instances[0], "holding="+instances[1], "allocating="+instances[2],
		"--pprof-url", "{host}:{port}/admin", "--load", "http://{host}:{port}/work", "--rate", "50", "--duration", "2s", "--format", "json")
	var got []string
	for _, o := range c.wantStatus(t, 0).fleetReport(t).Fleet.Outliers {
		for _, d := range o.Differences {
			got = append(got, o.Name+" "+d.What+" "+cmp.Or(d.Function, new(report.Frame)).Function)
		}
	}
	collecttest.WantText(t, got, "crowded goroutines main.watch", "crowded gomaxprocs", "holding in_use_bytes main.fillCache", "allocating bytes_per_request main.work")
}

func TestFleetNamesAnInstanceThatDiesDuringTheWindow(t *testing.T) {
	t.Parallel()
	instances := fleettest.StartFleet(t, 3, map[int][]string{2: {"-crash"}})
	c := newCollector(t, "diagnose", instances[0], instances[1], "dying="+instances[2], "--pprof-url", "{host}:{port}/admin", "--duration", "3s")
	collecttest.WantText(t, &c.wantStatus(t, 0).stdout, "OUTLIER  dying differs from its peers\n   It stopped answering")
}

func sameJSON(a, b any) bool {
	one, _ := json.Marshal(a)
	other, _ := json.Marshal(b)
	return bytes.Equal(one, other)
}

func TestFleetUnderOneLoadListsThoseThatDoNotAnswer(t *testing.T) {
	t.Parallel()
	instances, dead := fleettest.StartFleet(t, 3, nil), collecttest.FreeAddress(t)
	silent := inFront(t, dead, func(r *http.Request) bool { <-r.Context().Done(); return false })
	var turn atomic.Int64
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: instances[turn.Add(1)%3]})
	}})
	defer balancer.Close()
	c := newCollector(t, "diagnose", "--instances", "-", "dead=http://me:secret@"+dead, "silent="+silent,
		"--load", balancer.URL+"/work", "--rate", "90", "--duration", "2s", "--format", "json", "-o", "out")
	c.Stdin = strings.NewReader(strings.Join(instances, "/admin?key=secret\r\n") + "/admin")
	r := c.wantStatus(t, 0).fleetReport(t)
	collecttest.WantText(t, r.Fleet.Unanswered, "{dead http://"+dead+" refused the connection", "{silent http://"+silent+" did not answer in time")
	if len(r.Fleet.Instances) != 3 || r.Load == nil || r.Load.Requests < 170 {
		t.Fatalf("want three instances and the load:\n%s", &c.stdout)
	}
	for _, in := range r.Fleet.Instances {
		if _, has := in.Figures["load_p50_ms"]; has || in.Figures["rate"] == 0 {
			t.Errorf("%s must have its own share of the load, and not the whole: %v", in.Name, in.Figures)
		}
	}
	folder := filepath.Join(c.Dir, "out")
	wantNoSecret(t, c, folder)

	if err := os.WriteFile(filepath.Join(c.Dir, r.Fleet.Instances[0].Capture), []byte("PK"), 0o666); err != nil {
		t.Fatal(err)
	}
	collecttest.WantText(t, &newCollector(t, "analyze", folder).wantStatus(t, 0).stdout, "2 of 5 instances", "its capture cannot be read", "It takes 3 instances")
}

func TestFleetKeepsToItsSampleAndItsParallelism(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	asked, recording, most := map[string]bool{}, map[string]bool{}, 0
	args := []string{"diagnose", "--sample", "4", "--seed", "7", "--parallel", "2", "--duration", "1s", "--format", "json"}
	for _, address := range fleettest.StartFleet(t, 6, nil) {
		heaps := 0
		args = append(args, inFront(t, address, func(r *http.Request) bool {
			mu.Lock()
			defer mu.Unlock()
			// The time from the first heap profile to the second lies within the instance's turn.
			if asked[address] = true; strings.HasSuffix(r.URL.Path, "/heap") {
				if heaps++; heaps == 1 {
					recording[address] = true
				} else {
					delete(recording, address)
				}
			}
			most = max(most, len(recording))
			return true
		})+"/admin")
	}
	r := newCollector(t, args...).wantStatus(t, 0).fleetReport(t)
	mu.Lock()
	defer mu.Unlock()
	if s := r.Fleet.Sample; s == nil || *s != (report.FleetSample{Size: 4, Of: 6, Seed: 7}) || len(r.Fleet.Instances) != 4 || len(asked) != 4 || most > 2 {
		t.Errorf("sample %v: %d instances, %d asked, %d at once", s, len(r.Fleet.Instances), len(asked), most)
	}
}
