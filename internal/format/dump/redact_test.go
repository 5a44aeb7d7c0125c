package dump

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/base/redact"
)

func redacted(t testing.TB, text string) string {
	t.Helper()
	var out strings.Builder
	if err := Redact(&out, strings.NewReader(text), new(redact.Aliases)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestRedactKeepsTheRuntimesWordsAndAddresses(t *testing.T) {
	const text = `login ann hunter2
runtime: goroutine stack exceeds 1000000000-byte limit
panic: no account for ann [recovered]
	panic: runtime error: index out of range [5] with length 3
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x4a]

runtime stack:
runtime.throw({0x75366c?, 0x21})
	runtime/panic.go:1229 +0x48 fp=0x7f10 sp=0x7f00 pc=0x48

goroutine 7 gp=0x1 m=nil [sync.Mutex.Lock, 3 minutes labels:{"user": "ann"}]:
internal/sync.(*Mutex).lockSlow(0xc000012340)
	internal/sync/mutex.go:149 +0x15d
main.(*Store).pay(0xc000012300, 0x4d2, {0x616e6e?, 0x3}, ...)
	/src/main.go:54 +0x99
main.(*Store).stale(0x616e6e?)
	/src/main.go:60
...5 frames elided...
main.(*Store).run.func1(0x4d2)
	/src/main.go:70 +0x1
created by main.main in goroutine 1
	/src/main.go:137 +0x934

rax    0x616e6e
panic: test timed out after 10m0s
	running tests:
		TestDrain (10m0s)
http: panic serving 10.1.2.3:4567: bad token hunter2
fatal error: cannot reach ann:hunter2@db
`
	const want = `runtime: goroutine stack exceeds 1000000000-byte limit
panic: * [recovered]
panic: runtime error: index out of range [5] with length 3
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x4a]

runtime stack:
runtime.throw({0x75366c?, 0x21})
	runtime/panic.go:1229 +0x48

goroutine 7 [sync.Mutex.Lock, 3 minutes]:
internal/sync.(*Mutex).lockSlow(0xc000012340)
	internal/sync/mutex.go:149 +0x15d
main.(*Store).pay(0xc000012300, _, {_, _}, ...)
	/src/main.go:54 +0x99
main.(*Store).stale(_)
	/src/main.go:60
...5 frames elided...
main.(*Store).run.func1(_)
	/src/main.go:70 +0x1
created by main.main in goroutine 1
	/src/main.go:137 +0x934


panic: test timed out after 10m0s
running tests:
		TestDrain (10m0s)
panic serving *: *
fatal error: *
`
	got := redacted(t, text)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(got, redacted(t, got)); diff != "" {
		t.Errorf("a second time:\n%s", diff)
	}
}

func TestRedactedDumpsReadTheSame(t *testing.T) {
	others := rapid.SampledFrom([]string{"password hunter2", "panic: hunter2", "2026/03/04 hunter2 main.go:3 +0x1", "-----", "SIGQUIT: quit", "SIGN: hunter2"})
	rapid.Check(t, func(rt *rapid.T) {
		texts := [][]string{strings.SplitAfter(whole(2)+whole(3), "\n"), strings.SplitAfter(whole(4), "\n")}
		prefixes := rapid.SampledFrom([][]string{{"", ""}, {"hunter2-1 | ", "hunter2-2 | "}}).Draw(rt, "prefixes")
		var log strings.Builder
		for len(texts[0])+len(texts[1]) > 2 {
			switch i := rapid.IntRange(0, 9).Draw(rt, "writer"); {
			case i == 9:
				log.WriteString(others.Draw(rt, "other") + "\n")
			case len(texts[i%2]) > 1:
				if i < 8 { // or else the line is lost
					log.WriteString(prefixes[i%2] + texts[i%2][0])
				}
				texts[i%2] = texts[i%2][1:]
			default:
				texts[1-i%2] = texts[1-i%2][1:]
			}
		}
		text := log.String()[:rapid.IntRange(0, log.Len()).Draw(rt, "cut")]
		kept := redacted(t, text)
		want, got := parse(t, text), parse(t, kept)
		if diff := cmp.Diff(want.Dumps, got.Dumps, cmpopts.IgnoreFields(Dump{}, "Source", "Reason")); diff != "" || len(want.Warnings) != len(got.Warnings) {
			rt.Fatalf("%s\n%s\n%s%q\n%q", text, kept, diff, want.Warnings, got.Warnings)
		}
		if strings.Contains(kept+fmt.Sprint(got), "hunter2") {
			rt.Fatalf("%s\n%s", text, kept)
		}
	})
}
