//go:build live

package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

// A browser is one tab.
type browser struct {
	*testing.T
	session *session
	tab     string
}

// Keys, as WebDriver codes them.
const keyEnter, keyEscape, keyTab, keyRight, keyDown = "\uE007", "\uE00C", "\uE004", "\uE014", "\uE015"

// eachBrowser runs a test in each engine.
func eachBrowser(t *testing.T, test func(browser)) {
	for _, engine := range engines {
		t.Run(engine, func(t *testing.T) { test(browser{T: t, session: sessionOf(t, engine)}.newTab()) })
	}
}

// newBrowser is for a test that drives live programs for too long to run in each engine.
func newBrowser(t *testing.T) browser {
	return browser{T: t, session: sessionOf(t, engines[0])}.newTab()
}

// newTab opens one that lasts as long as the test.
func (b browser) newTab() browser {
	var created struct{ Context string }
	b.call("browsingContext.create", object{"type": "tab"}, &created)
	b.tab, b.session.console = created.Context, nil
	b.Cleanup(func() { _ = b.session.call("browsingContext.close", object{"context": b.tab}, nil) })
	b.resize(1400, 1400)
	return b
}

func (b browser) call(method string, params object, result any) {
	b.Helper()
	if err := b.session.call(method, params, result); err != nil {
		b.Fatal(err)
	}
}

// run runs a subtest, which fails if the page writes anything to the console.
func (b browser) run(name string, test func(browser)) {
	b.Run(name, func(t *testing.T) {
		defer func() {
			for _, message := range b.session.console {
				t.Errorf("console: %s", message)
			}
			b.session.console = nil
		}()
		test(browser{t, b.session, b.tab})
	})
}

func (b browser) resize(width, height int) {
	b.Helper()
	b.call("browsingContext.setViewport", object{"context": b.tab, "viewport": object{"width": width, "height": height}}, nil)
}

func (b browser) navigate(url string) {
	b.Helper()
	b.call("browsingContext.navigate", object{"context": b.tab, "url": url, "wait": "complete"}, nil)
}

func (b browser) reload() {
	b.Helper()
	b.call("browsingContext.reload", object{"context": b.tab, "wait": "complete"}, nil)
	b.settle()
}

func evaluate[T any](b browser, format string, args ...any) (value T) {
	b.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	expression := fmt.Sprintf(format, args...)
	b.call("script.evaluate", object{
		"expression": "(async () => JSON.stringify(await (" + expression + ") ?? null))()", "target": object{"context": b.tab}, "awaitPromise": true,
	}, &reply)
	if reply.ExceptionDetails != nil {
		b.Fatalf("%s: %s", expression, reply.ExceptionDetails.Text)
	}
	if err := json.Unmarshal([]byte(reply.Result.Value), &value); err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (b browser) perform(device string, actions ...object) {
	b.Helper()
	b.call("input.performActions", object{"context": b.tab, "actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

func moveTo(x, y float64) object { return object{"type": "pointerMove", "x": int(x), "y": int(y)} }

var pointerDown, pointerUp = object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0}

func (b browser) clickAt(x, y float64) {
	b.Helper()
	b.perform("pointer", moveTo(x, y), pointerDown, pointerUp)
}

// click is with the pointer, which moves the focus as press does not.
func (b browser) click(selector string) {
	b.Helper()
	b.clickAt(b.middle(selector))
	b.settle()
}

func (b browser) middle(selector string) (x, y float64) {
	b.Helper()
	box := b.box(selector)
	return box.X + box.Width/2, box.Y + box.Height/2
}

// write types wherever the focus is.
func (b browser) write(keys string) {
	b.Helper()
	var actions []object
	for _, key := range keys {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	b.perform("key", actions...)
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
	b.navigate("about:blank")
	b.navigate(url)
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
	b.write(keys)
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
