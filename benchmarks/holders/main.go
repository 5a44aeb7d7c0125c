// Holders fills a real etcd and a real Prometheus with data, inspects each, and sets
// the holders' sum beside the runtime's live heap. It needs Linux, and servers built by Go 1.22 or later.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/report"
)

var (
	etcd       = flag.String("etcd", "etcd", "the `program`")
	prometheus = flag.String("prometheus", "prometheus", "the `program`")
	lagwhy     = flag.String("lagwhy", "", "the `program`; by default it is built")
	entries    = flag.Int("entries", 100_000, "how many keys and series")
	keep       = flag.String("keep", "", "save the captures in this `folder`")
)

func main() {
	flag.Parse()
	measure.Main(run)
}

func run(dir string) (err error) {
	if *lagwhy == "" {
		if *lagwhy, err = measure.Lagwhy(dir); err != nil {
			return err
		}
	}
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for i := range *entries {
			fmt.Fprintf(w, "orders_total{shop=\"%d\",item=\"%d\"} %d\n", i/100, i%100, i)
		}
	}))
	defer exporter.Close()
	config := filepath.Join(dir, "prometheus.yml")
	scrape := fmt.Sprintf("scrape_configs: [{job_name: shop, scrape_interval: 20s, scrape_timeout: 20s, static_configs: [{targets: [%q]}]}]", exporter.Listener.Addr())
	if err := os.WriteFile(config, []byte(scrape), 0o600); err != nil {
		return err
	}
	client, peer := "http://"+freeAddress(), "http://"+freeAddress()
	web := freeAddress()
	fmt.Println(measure.Machine())
	return errors.Join(
		inspect(dir, client, putKeys, *etcd, "--data-dir", filepath.Join(dir, "etcd"), "--enable-pprof", "--unsafe-no-fsync", "--listen-client-urls", client,
			"--advertise-client-urls", client, "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer),
		inspect(dir, "http://"+web, awaitSeries, *prometheus, "--config.file", config, "--storage.tsdb.path", filepath.Join(dir, "tsdb"), "--web.listen-address", web),
	)
}

func freeAddress() string {
	server := httptest.NewUnstartedServer(nil)
	defer server.Listener.Close()
	return server.Listener.Addr().(*net.TCPAddr).String()
}

func inspect(dir, base string, fill func(base string) error, program string, args ...string) error {
	server := exec.Command(program, args...)
	if err := server.Start(); err != nil {
		return err
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	// Two collections empty the pools, and leave the runtime's figure current.
	const collect = "/debug/pprof/heap?gc=1"
	if err := await(base+collect, ""); err != nil {
		return err
	}
	if err := errors.Join(fill(base), await(base+collect, ""), await(base+collect, "")); err != nil {
		return err
	}
	if *keep != "" {
		dir = *keep
	}
	name := filepath.Base(program)
	var out bytes.Buffer
	cmd := exec.Command(*lagwhy, "inspect", strconv.Itoa(server.Process.Pid), "--format", "json", "-o", filepath.Join(dir, name+".lagwhy"))
	cmd.Stdout = &out
	var r report.Report
	if _, err := measure.Run(cmd); err != nil {
		return err
	} else if err := json.Unmarshal(out.Bytes(), &r); err != nil {
		return err
	}
	held := r.Memory.Held
	fmt.Printf("\n%s, %s: the holders come to %s, %s of the live heap\n", name, r.Service.GoVersion, units.Bytes(float64(held.Reachable)), measure.Ratio(held.Reachable, held.Live))
	var rows [][]string
	for _, h := range r.Memory.Largest(4) {
		rows = append(rows, []string{units.Bytes(float64(h.Bytes)), h.Name, h.Path})
	}
	measure.Table([]string{"size", "holder", "path"}, rows...)
	return nil
}

// await polls until a URL succeeds with a reply that contains want.
func await(url, want string) error {
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		if text, err := read(http.Get(url)); err == nil && strings.Contains(text, want) {
			return nil
		}
	}
	return fmt.Errorf("%s did not answer with %q", url, want)
}

func read(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, text)
	}
	return string(text), err
}

func putKeys(base string) error {
	const batch = 100
	for first := 0; first < *entries; first += batch {
		var puts []any
		for i := first; i < first+batch; i++ {
			puts = append(puts, map[string]any{"requestPut": map[string][]byte{"key": fmt.Appendf(nil, "/registry/pods/shop/cart-%08d", i), "value": []byte("running")}})
		}
		body, _ := json.Marshal(map[string]any{"success": puts}) // maps of bytes always marshal
		if _, err := read(http.Post(base+"/v3/kv/txn", "application/json", bytes.NewReader(body))); err != nil {
			return err
		}
	}
	return nil
}

func awaitSeries(base string) error {
	return await(base+"/api/v1/query?query=scrape_samples_scraped", fmt.Sprintf(`"%d"`, *entries))
}
