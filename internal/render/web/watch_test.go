//go:build live

package web_test

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func TestLivePage(t *testing.T) {
	b := newBrowser(t)
	binary := testenv.Build(t, testenv.Root(), "./internal/app/watch/testdata/service")
	addresses, service := collecttest.Start(t, binary)
	work, profiles, _ := strings.Cut(addresses, " ")
	ask := func(path string) {
		response, err := http.Get("http://" + work + path)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
	var process *os.Process // of the latest watch
	watch := func(args ...string) (url string) {
		cmd := exec.CommandContext(t.Context(), testenv.Lagwhy(t), append([]string{"watch", profiles, "--no-open"}, args...)...)
		cmd.Dir = t.TempDir()
		out, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() })
		process = cmd.Process
		url, _ = bufio.NewReader(out).ReadString('\n')
		b.navigate(strings.TrimSpace(url))
		return strings.TrimSpace(url)
	}

	b.run("without a trace it says what is missing", func(b browser) {
		watch()
		b.sees("#status", "Live", "pprof alone")
		b.sees("#chart-latency", "--trace")
		b.sees("#captures", "--trigger")
		b.until(`/\d/.test(document.querySelector('#chart-goroutines .now').innerText)`)
	})
	var live string
	b.run("a stall is drawn and listed as it happens", func(b browser) {
		live = watch("--trigger", "latency>1s", "--snapshot-every", "500ms", "--listen", "0.0.0.0:0") // with a token
		b.sees("#status", "streamed trace")
		b.sees("#captures", "No trigger has fired")
		ask("/poll?for=2500ms")
		b.sees("#captures", "latency>1s: ", "waiting on a timer in main.longPoll", "Open the report")
		// Only the slowest request's line is drawn in solid red, and the spike takes it to the top.
		b.until(`(canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height / 3).data
			.some((red, i, all) => i %% 4 == 0 && red > 200 && all[i + 2] < 90 && all[i + 3] > 150))(document.querySelector('#chart-latency canvas'))`)
	})
	b.run("a capture opens its report", func(b browser) {
		b.open(evaluate[string](b, `document.querySelector('#captures a.primary').href`))
		b.sees("body", "service", "requests")
		b.navigate(live)
	})
	b.run("the page holds no connection, so six leave room for a seventh", func(b browser) {
		for range 6 {
			other := b.newTab()
			other.navigate(live)
			other.sees("#status", "Live")
		}
	})
	b.run("a trigger is not armed while another client has the trace", func(b browser) {
		first := process
		watch("--trigger", "latency>1s")
		b.sees("#notices", "already in use")
		b.sees("#captures", "latency>1s, not armed")
		if b.sees("#chart-latency", "none at the moment"); strings.Contains(b.text(".charts"), "--trace") {
			b.Error("the page advises a trace")
		}
		_, process = process.Kill(), first
		b.navigate(live)
	})
	b.run("a leak is named, in another range", func(b browser) {
		b.until(`document.getElementById('range-0') && !document.getElementById('range-0').click()`)
		b.until(`document.getElementById('range-0').ariaPressed == 'true'`)
		ask("/leak")
		b.sees("#growth", "main.subscribe", "main.remember")
	})
	b.run("an outage is a gap", func(b browser) {
		_ = service.Kill()
		b.sees("#status", "No answer")
		b.sees("#notices", "keeps trying")
		collecttest.Start(t, binary, "-profiles", profiles)
		b.sees("#gaps", "no answer for")
		b.sees("#status", "Live")
	})
	// The browser logs each request that fails, so this is no subtest.
	addresses, _ = collecttest.Start(t, binary)
	work, profiles, _ = strings.Cut(addresses, " ")
	watch("--trigger", "goroutines>1")
	b.sees("#captures", "Recording until")
	_ = process.Kill()
	b.sees("#status", "Stopped")
	b.until(`!document.querySelector('.spinner')`)
}
