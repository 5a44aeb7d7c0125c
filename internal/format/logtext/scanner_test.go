package logtext

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

var samples = map[string]string{
	"dump": "goroutine 7 [chan receive, 3 minutes]:\nmain.(*T[...]).wait({0x1, 0x2})\n\t/src/my app/main.go:43 +0x25\n" +
		"created by main.main in goroutine 1\n\t/src/main.go:70 +0x1a\n\ngoroutine 8 [running]:\nmain.f()\n\t/src/main.go:9\n",
	"log": "gc 1 @0.507s 0%: 0.62+0.19+0.007 ms clock, 4->5->3 MB, 4 MB goal, 2 P\nserved \"é😀\" in 12ms\n" +
		"SCHED 506ms: gomaxprocs=2 runqueue=0 [ 0 0 ]\n  P0: status=1 runqsize=1\n",
	"profile":   "goroutine profile: total 104\n100 @ 0x487ace 0x41896e\n# labels: {\"msg\":\"x\"}\n#\t0x66f044\tmain.watch+0x24\tmain.go:43\n\n4 @ 0x1\n",
	"benchmark": "goos: linux\npkg: example.com/a\nBenchmarkA/n=1-8   \t 3000000\t  44.6 ns/op\n--- BENCH: BenchmarkA\n    a_test.go:9: note\nPASS\n",
	"escape":    "./a.go:12:6: moved to heap: x\n./a.go:13:9: \"gc 1 @0.5s\" escapes to heap\n# example.com/b\n",
}

// moment crosses midnight at the end of a month, and sometimes has no fraction.
func moment(i int) time.Time {
	return time.Date(2026, 2, 28, 23, 59, 59, 0, time.UTC).Add(time.Duration(i) * 250 * time.Millisecond)
}

func eachLine(wrap func(i int, line string) string) func(string) string {
	return func(text string) string {
		var out strings.Builder
		for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
			out.WriteString(wrap(i, line) + "\n")
		}
		return out.String()
	}
}

func stamped(layout string) func(string) string {
	return eachLine(func(i int, line string) string { return moment(i).Format(layout) + line })
}

func prefixed(prefix string) func(string) string {
	return eachLine(func(_ int, line string) string { return prefix + line })
}

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func halves(line string) (string, string) {
	runes := []rune(line)
	return string(runes[:len(runes)/2]), string(runes[len(runes)/2:])
}

// collectors wrap every line, and can wrap one another.
var collectors = map[string]func(string) string{
	"kubectl": stamped(time.RFC3339Nano + " "),
	"CRI": eachLine(func(i int, line string) string {
		a, b := halves(line)
		at := moment(i).Format(time.RFC3339Nano)
		return at + " stderr P " + a + "\n" + at + " stderr F " + b
	}),
	"Docker": eachLine(func(_ int, line string) string {
		a, b := halves(line)
		const record = `{"log":%s,"stream":"stderr","time":"2026-03-04T09:15:00Z"}`
		return fmt.Sprintf(record+"\n"+record, toJSON(a), toJSON(b+"\n"))
	}),
	"journald JSON": eachLine(func(_ int, line string) string { return toJSON(map[string]string{"MESSAGE": line, "_PID": "8"}) }),
	"CRLF":          eachLine(func(_ int, line string) string { return line + "\r" }),
}

var loggers = map[string]func(string) string{
	"plain":  func(text string) string { return text },
	"CR":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	"syslog": eachLine(func(i int, line string) string { return moment(i).Format(time.Stamp) + " web-1 shop[812]: " + line }),
	"rsyslog": eachLine(func(_ int, line string) string {
		return "Mar  4 09:15:00 shop: " + strings.ReplaceAll(line, "\t", "#011")
	}),
	"trimmed": eachLine(func(_ int, line string) string { return strings.TrimSpace("web-1  | " + line) }),
	"Jenkins": stamped("[15:04:05.999] "),
	"dmesg":   eachLine(func(i int, line string) string { return fmt.Sprintf("[%5d.000100] %s", 998+i, line) }),
	"cat -n":  eachLine(func(i int, line string) string { return fmt.Sprintf("%6d\t%s", 8+i, line) }),
	"levels":  eachLine(func(i int, line string) string { return []string{"[INFO] ", "[ERROR] "}[i%2] + line }),
	"colour":  eachLine(func(_ int, line string) string { return "\x1b_bk;t=1\a\x1b[36mweb_1 |\x1b[0m " + line + "\x1b[K" }),
	"quote":   prefixed("> "),
	"indent":  prefixed("\u00a0\u00a0  "),
	"pods":    prefixed("[pod/shop-7d9f-x2k/app] "),
	"logfmt":  eachLine(func(i int, line string) string { return fmt.Sprintf("ts=%d level=info msg=%q id=4", i, line) }),
	"go test -json": eachLine(func(i int, line string) string {
		a, b := halves(line)
		const record = `job 1 | {"Time":"2026-03-04T09:15:00Z","Action":"output","Package":"a","Output":%s}`
		return fmt.Sprintf(record+"\n"+record, toJSON(a), toJSON(b+"\n"))
	}),
	"Fluent Bit": eachLine(func(_ int, line string) string { return `{"time":"1","stream":"stderr","log":` + toJSON(line) + "}" }),
	"journald bytes": eachLine(func(_ int, line string) string {
		return `{"MESSAGE":` + strings.ReplaceAll(fmt.Sprintf("%d", []byte("\x1b[1m"+line)), " ", ",") + "}"
	}),
	"indented JSON":  eachLine(func(_ int, line string) string { return `    "textPayload": ` + toJSON(line) + "," }),
	"one JSON field": func(text string) string { return toJSON(map[string]string{"level": "error", "message": text}) + "\n" },
	"one array": func(text string) string {
		return "[" + strings.ReplaceAll(eachLine(func(_ int, line string) string { return `{"message":` + toJSON(line) + "}" })(text), "\n", ",") + "]\n"
	},
}

func clean(t testing.TB, text string) string {
	t.Helper()
	got, err := io.ReadAll(NewReader(strings.NewReader(text)))
	if err != nil {
		t.Fatal(err)
	}
	return string(got)
}

func TestEveryWrappingOfEveryFormat(t *testing.T) {
	for format, sample := range samples {
		for logger, log := range loggers {
			if diff := cmp.Diff(sample, clean(t, log(sample))); diff != "" {
				t.Errorf("%s through %s:\n%s", format, logger, diff)
				continue
			}
			for collector, collect := range collectors {
				if logger == "CR" {
					continue
				}
				if diff := cmp.Diff(sample, clean(t, collect(log(sample)))); diff != "" {
					t.Errorf("%s through %s and %s:\n%s", format, logger, collector, diff)
				}
			}
		}
	}
}

func TestPrefixOfAnyShape(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"%d", "%4d", "%d.%d", "host", "app-%d", "[%d]", "<%d>", "INFO", "|", ":", "=", "(x)", " ", "\t", "→", "/"})
	rapid.Check(t, func(rt *rapid.T) {
		shape := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(rt, "shape"), " ") + " "
		wrapped := eachLine(func(i int, line string) string {
			n := i * 37
			return strings.NewReplacer("%d", fmt.Sprint(n), "%4d", fmt.Sprintf("%4d", n)).Replace(shape) + line
		})(samples["dump"])
		if diff := cmp.Diff(samples["dump"], clean(t, wrapped)); diff != "" {
			rt.Fatal(diff)
		}
	})
}

func TestDumpInOneMessage(t *testing.T) {
	dump := samples["dump"]
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(dump)
	for name, text := range map[string]string{
		"log.Printf":           "2026/03/04 09:15:00 stacks follow: " + dump,
		"log.Printf in syslog": prefixed("Mar 04 09:15:00 web-1 shop[812]: ")("2026/03/04 09:15:00 stacks follow: " + dump),
		"unknown field":        toJSON(map[string]any{"ctx": map[string]string{"anything": dump}}),
		"unknown field a line": eachLine(func(_ int, line string) string { return toJSON(map[string]string{"anything": line}) })(dump),
		"JSON in JSON":         toJSON(map[string]string{"message": toJSON(map[string]string{"stack": dump})}),
		"zap console":          "2026-03-04T09:15:00Z\tERROR\tstuck\t" + toJSON(map[string]string{"stack": dump}),
		"slog":                 fmt.Sprintf("level=ERROR msg=\"a b\" stack=%q n=1", dump),
		"cut off":              strings.TrimSuffix(toJSON(map[string]string{"stack": dump}), `"}`),
		"no quotes":            "stack: " + strings.Trim(toJSON(dump), `"`),
		"syslog":               "Mar  4 09:15:00 shop: " + strings.NewReplacer("\n", "#012", "\t", "#011").Replace(dump),
		"UTF-16":               utf16,
		"UTF-8 mark":           "\ufeff" + dump,
		"truncated in place":   strings.Repeat("\x00", 3*bufferSize) + dump,
	} {
		if diff := cmp.Diff(dump, clean(t, text)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestPartsJoinWithinTheirStream(t *testing.T) {
	got := clean(t, prefixed("2026-03-04T09:15:00Z ")("stderr P a\nstdout F other\nstderr F b\nstdout P never ended"))
	if want := "other\nab\nnever ended\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSourceLeavesOutWhatChanges(t *testing.T) {
	var got []string
	lines := NewScanner(strings.NewReader("Mar 04 09:15:00 web-1 shop[812]: gc 1 @0s\nApr 01 10:00:00 web-2 shop[7]: other\n" +
		`{"_HOSTNAME":"web-3","MESSAGE":"x","_PID":"9"}` + "\n2026-03-04T09:15:00Z INFO gc 2 @1s\n"))
	for lines.Scan() {
		got = append(got, lines.Source())
	}
	if want := []string{"web-1 shop[812]", "web-2 shop[7]", "web-3/9", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLinePastTheLimitCostsOnlyItself(t *testing.T) {
	r := NewReader(strings.NewReader("a\n" + strings.Repeat("x", 5*bufferSize) + "\n\xff\xfe\nb"))
	r.maxLine = 2 * bufferSize
	if got, _ := io.ReadAll(r); string(got) != "a\n\xff\xfe\nb\n" || len(r.Warnings()) != 1 {
		t.Errorf("got %.40q, warnings %q", got, r.Warnings())
	}
}

func TestReader(t *testing.T) {
	if err := iotest.TestReader(NewReader(strings.NewReader(samples["dump"])), []byte(samples["dump"])); err != nil {
		t.Error(err)
	}
	_, err := io.ReadAll(NewReader(io.MultiReader(strings.NewReader("some text\n"), iotest.ErrReader(io.ErrClosedPipe))))
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("the input's error became %v", err)
	}
}

func TestMentionsAcrossBuffers(t *testing.T) {
	for before := bufferSize - 20; before < bufferSize+2; before++ {
		text := strings.Repeat("x", before) + "goroutine 1"
		for word, want := range map[string]bool{"goroutine ": true, "gomaxprocs": false} {
			if got, err := Mentions(strings.NewReader(text), word); got != want || err != nil {
				t.Errorf("%q after %d bytes: %v, %v", word, before, got, err)
			}
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, log := range loggers {
		f.Add([]byte(log(samples["dump"] + samples["log"])))
	}
	for _, collect := range collectors {
		f.Add([]byte(collect(samples["profile"] + samples["benchmark"] + samples["escape"])))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		size := 0
		for lines := NewScanner(bytes.NewReader(data)); lines.Scan(); {
			if size += len(lines.Bytes()); bytes.Contains(lines.Bytes(), []byte{'\n'}) {
				t.Fatalf("%q from %q is more than a line", lines.Bytes(), lines.Source())
			}
			lines.Source()
		}
		// A bad byte after a byte-order mark becomes U+FFFD.
		if size > 3*len(data) {
			t.Fatalf("%d bytes became %d", len(data), size)
		}
	})
}
