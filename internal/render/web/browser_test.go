package web_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

// A browser is the one tab that all the subtests share, since Chromium is slow to start.
type browser struct {
	*testing.T
	ctx     context.Context
	console *console
}

// patience is for a starved machine: a passing test waits only as long as it must.
const patience = time.Minute

type console struct {
	sync.Mutex
	messages []string
}

func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.WindowSize(1400, 1400), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := browser{t, ctx, new(console)}
	b.do(chromedp.Navigate("about:blank"))
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.console.Lock()
			b.console.messages = append(b.console.messages, message.String())
			b.console.Unlock()
		}
	}()
	return b
}

// run runs a subtest, which fails if the page writes anything to the console.
func (b browser) run(name string, test func(browser)) {
	b.Run(name, func(t *testing.T) {
		defer func() {
			b.console.Lock()
			defer b.console.Unlock()
			for _, message := range b.console.messages {
				t.Errorf("console: %s", message)
			}
			b.console.messages = nil
		}()
		test(browser{t, b.ctx, b.console})
	})
}

func (b browser) do(action chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, action); err != nil {
		b.Fatal(err)
	}
}

func evaluate[T any](b browser, format string, args ...any) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func (b browser) text(selector string) string {
	b.Helper()
	return evaluate[string](b, `document.querySelector(%q)?.innerText ?? ''`, selector)
}

// until waits for a condition to hold.
func (b browser) until(format string, args ...any) {
	b.Helper()
	for deadline := time.Now().Add(patience); !evaluate[bool](b, "Boolean("+format+")", args...); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%s never held at %s, which shows:\n%s", fmt.Sprintf(format, args...), evaluate[string](b, "location.hash"), b.text("body"))
		}
	}
}

// settle waits until the view has its answers and every chart has ink on it.
func (b browser) settle() {
	b.Helper()
	const idle = `document.querySelector('main[data-view]') && !document.querySelector('[aria-busy]')`
	for range 2 {
		evaluate[bool](b, `new Promise(done => requestAnimationFrame(() => setTimeout(done, 0, true)))`)
		b.until(idle)
	}
	b.until(`[...document.querySelectorAll('canvas')].every(canvas => {
		const copy = new OffscreenCanvas(64, 64).getContext('2d');
		copy.imageSmoothingQuality = 'high';
		copy.drawImage(canvas, 0, 0, 64, 64);
		return copy.getImageData(0, 0, 64, 64).data.some(Boolean);
	})`)
}

func (b browser) open(url string) {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"))
	b.do(chromedp.Navigate(url))
	b.settle()
}

func (b browser) show(view string) {
	b.Helper()
	evaluate[string](b, `location.hash = %q`, "#/"+view)
	b.settle()
}

// sees waits for the element to show each of the texts.
func (b browser) sees(selector string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until(`document.querySelector(%q)?.innerText.includes(%q)`, selector, text)
	}
}

// press clicks the first link, button or row that shows text.
func (b browser) press(text string) {
	b.Helper()
	b.until(`[...document.querySelectorAll('main :is(a, button, tr[tabindex])')].some(e => e.innerText.includes(%q) && !e.click())`, text)
	b.settle()
}

func (b browser) keys(selector, keys string) {
	b.Helper()
	b.until(`document.querySelector(%q) && !document.querySelector(%[1]q).focus()`, selector)
	b.do(chromedp.KeyEvent(keys))
	b.settle()
}

// box returns where an element is in the window.
func (b browser) box(selector string) (box struct{ X, Y, Width, Height float64 }) {
	b.Helper()
	sides := evaluate[[4]float64](b, `(r => [r.x, r.y, r.width, r.height])(document.querySelector(%q).getBoundingClientRect())`, selector)
	box.X, box.Y, box.Width, box.Height = sides[0], sides[1], sides[2], sides[3]
	return box
}

func lagwhy(t *testing.T, args ...string) []byte {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(testenv.Lagwhy(t), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("lagwhy %v: %v\n%s", args, err, &stderr)
	}
	return out
}

// serve starts lagwhy view, and returns its URL.
func serve(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Lagwhy(t), append([]string{"view", "--no-open"}, args...)...)
	cmd.Stderr = t.Output()
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	url, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatalf("lagwhy view %v printed no URL: %v", args, err)
	}
	return strings.TrimSpace(url)
}

// savePage runs a command with --format html, and returns the URL of the file.
func savePage(t *testing.T, args ...string) string {
	t.Helper()
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(writeFile(t, "page.html", lagwhy(t, append(args, "--format", "html")...))), "/")
}

func writeFile(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
