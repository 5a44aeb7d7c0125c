package watch_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/watch"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/collect/load"
)

// The binary outlives any one test, so it goes where testenv puts lagwhy's.
var buildService = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(testenv.Root(), ".build", "watch.test", "service.exe")
	if out, err := exec.Command("go", "build", "-o", binary, "./testdata/service").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return binary, nil
})

type service struct {
	work, profiles string
	process        *os.Process
}

func startService(t *testing.T, source string, args ...string) *service {
	t.Helper()
	binary, err := buildService()
	if err != nil {
		t.Fatal(err)
	}
	testenv.Lagwhy(t) // not while the service is being timed
	addresses, process := collecttest.Start(t, binary, append([]string{"-source", source}, args...)...)
	work, profiles, _ := strings.Cut(addresses, " ")
	return &service{"http://" + work, profiles, process}
}

// traffic sends requests to /quote until the test ends.
func (s *service) traffic(t *testing.T) { s.trafficAt(t, 100) }

func (s *service) trafficAt(t *testing.T, rate float64) {
	plan, err := load.Get(s.work + "/quote")
	if err != nil {
		t.Fatal(err)
	}
	plan.Rate, plan.Duration = rate, 5*time.Minute
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _, _ = load.Run(ctx, plan, load.Hooks{}) })
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
}

// get returns a reply's body, or "" if there is none.
func get(url string) string {
	response, err := http.Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// A transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// A watching is a run of the real command.
type watching struct {
	*exec.Cmd
	t              *testing.T
	url            string
	stdout, stderr transcript
}

func newWatching(t *testing.T, args ...string) *watching {
	w := &watching{t: t, Cmd: exec.Command(testenv.Lagwhy(t), append([]string{"watch", "--no-open", "--format", "json"}, args...)...)}
	w.Dir, w.Stdout, w.Stderr = t.TempDir(), &w.stdout, &w.stderr
	return w
}

func startWatching(t *testing.T, args ...string) *watching {
	t.Helper()
	if runtime.GOOS == "windows" {
		testenv.Lacks(t, "needs to send Ctrl-C")
	}
	w := newWatching(t, args...)
	if err := w.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = w.Process.Kill()
		_ = w.Wait()
	})
	w.until("the page's URL", func() bool {
		w.url = regexp.MustCompile(`(?m)^http://\S+/$`).FindString(w.stdout.String() + w.stderr.String())
		return w.url != ""
	})
	return w
}

func (w *watching) until(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting for %s\n%s%s%s", what, &w.stdout, &w.stderr, get(w.url+"metrics"))
		}
	}
}

// untilMetric waits for a series whose name starts with prefix to reach a value.
func (w *watching) untilMetric(prefix string, least float64) {
	w.t.Helper()
	w.until(fmt.Sprint(prefix, " >= ", least), func() bool {
		for line := range strings.Lines(get(w.url + "metrics")) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " ")+1:]), 64)
			if strings.HasPrefix(line, "lagwhy_"+prefix) && value >= least {
				return true
			}
		}
		return false
	})
}

// interrupt ends the watch as Ctrl-C does, and checks its exit status.
func (w *watching) interrupt(status int) {
	w.t.Helper()
	_ = w.Process.Signal(os.Interrupt)
	if err := w.Wait(); w.ProcessState.ExitCode() != status {
		w.t.Fatalf("%v, want status %d\n%s", err, status, &w.stderr)
	}
}

func (w *watching) end() (state watch.State) {
	w.t.Helper()
	w.interrupt(0)
	if err := json.Unmarshal([]byte(w.stdout.String()), &state); err != nil {
		w.t.Fatalf("%v\n%s", err, &w.stdout)
	}
	return state
}

func (w *watching) captures() []string {
	files, _ := filepath.Glob(filepath.Join(w.Dir, "lagwhy-captures", "*.lagwhy"))
	return files
}

// state returns what the page would show.
func (w *watching) state() (state watch.State) {
	w.t.Helper()
	if err := json.Unmarshal([]byte(get(w.url+"state")), &state); err != nil {
		w.t.Fatal(err)
	}
	return state
}
