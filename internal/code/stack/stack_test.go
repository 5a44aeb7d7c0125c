package stack

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWhoseCode(t *testing.T) {
	for _, c := range []struct {
		function, file string
		standard, own  bool
		module         string
	}{
		{"net/http.(*conn).serve", "/usr/local/go/src/net/http/server.go", true, false, ""},
		{"sync.(*Mutex).Lock", "golang.org/toolchain@v0.0.1-go1.27.3.linux-amd64/src/sync/mutex.go", true, false, ""},
		{"gcWriteBarrier", "runtime/asm_amd64.s", true, false, ""},
		{"main.main.OnceFunc.func1", "/usr/local/go/src/sync/oncefunc.go", true, false, ""},
		{"main.forward", "example.com/shop/main.go", false, true, ""},
		{"shop/src/database.Open.func1", "/home/ann/shop/src/database/db.go", false, true, ""},
		{"main.main.Compress.func1.1", "github.com/go-chi/chi@v3.3.4+incompatible/middleware/compress.go", false, false, "github.com/go-chi/chi v3.3.4+incompatible"},
		{"github.com/BurntSushi/toml.Decode", "/home/a.b/go/pkg/mod/github.com/!burnt!sushi/toml@v1.3.2/decode.go", false, false, "github.com/BurntSushi/toml v1.3.2"},
		{"github.com/BurntSushi/toml.Decode", "github.com/BurntSushi/toml@v1.3.2/decode.go", false, false, "github.com/BurntSushi/toml v1.3.2"},
		{"gopkg.in/yaml%2ev3.Unmarshal", "/cache/gopkg.in/yaml.v3@v3.0.1/yaml.go", false, false, "gopkg.in/yaml.v3 v3.0.1"},
		{"github.com/lib/pq.Open", "/src/shop/vendor/github.com/lib/pq/conn.go", false, false, ""},
		{"main.run", "/home/ann@vienna/shop/main.go", false, true, ""},
	} {
		f := Frame{Function: c.function, File: c.file}
		module := strings.TrimSpace(f.Module().Path + " " + f.Module().Version)
		if f.Standard() != c.standard || f.Own() != c.own || module != c.module {
			t.Errorf("%s in %s: standard %v, own %v, module %q", c.function, c.file, f.Standard(), f.Own(), module)
		}
	}
}

func TestGenericFunctionsHaveOneIdentity(t *testing.T) {
	for name, want := range map[string]string{
		"main.(*Ledger[go.shape.string]).Post":                      "main.(*Ledger[...]).Post",
		"main.(*Ledger[...]).Post":                                  "main.(*Ledger[...]).Post",
		"a/b.Map[go.shape.struct { x []a/b.T; y [2]int }].F[int].1": "a/b.Map[...].F[...].1",
	} {
		if got := Identity(name); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringOf(rapid.RuneFrom([]rune("ab./[]()* "))).Draw(t, "name")
		if once := Identity(name); Identity(once) != once {
			t.Fatalf("%q, then %q", once, Identity(once))
		}
		f := Frame{Function: name, File: name}
		if !strings.HasSuffix(strings.ReplaceAll(f.Short(), "[...]", ""), f.Base()) || (f.Own() && f.Standard()) {
			t.Fatalf("short %q, base %q", f.Short(), f.Base())
		}
	})
}

func calls(functions string) Stack {
	var s Stack
	for name := range strings.FieldsSeq(functions) {
		s = append(s, Frame{Function: name})
	}
	return s
}

func TestCulprit(t *testing.T) {
	for _, c := range []struct{ stack, creator, want string }{
		{"sync.(*Mutex).Unlock main.sweep main.main", "", "main.sweep"},
		{"sync.(*Mutex).Unlock a.io/log.(*Guard).Unlock a.io/log.(*Entry).fire main.view", "", "a.io/log.(*Entry).fire"},
		{"sync.(*Mutex).Unlock main.post.deferwrap1 main.post", "", "main.post"},
		{"sync.(*Mutex).Unlock main.release", "", "main.release"},
		{"runtime.selectgo net/http.(*persistConn).writeLoop", "net/http.Get main.fetch", "main.fetch"},
		{"runtime.selectgo net/http.(*persistConn).writeLoop", "net/http.(*Transport).dialConn", "net/http.(*persistConn).writeLoop"},
		{"", "", ""},
	} {
		if got := calls(c.stack).Culprit(calls(c.creator)).Function; got != c.want {
			t.Errorf("%s: %s, want %s", c.stack, got, c.want)
		}
	}
}

func TestHotspot(t *testing.T) {
	for name, c := range map[string]struct {
		samples map[string]float64
		want    string
	}{
		"the deepest that holds most": {map[string]float64{"math.Sqrt main.inner main.outer main.serve": 7, "main.outer main.serve": 3}, "main.inner"},
		"scattered below a caller":    {map[string]float64{"main.a main.parse main.serve": 2, "main.b main.parse main.serve": 2, "main.c main.parse main.serve": 2, "main.d main.parse main.serve": 2, "main.serve": 2}, "main.parse"},
		"reached by two paths":        {map[string]float64{"main.hash main.get": 3, "main.hash main.put": 3, "main.get": 2, "main.put": 2}, "main.hash"},
		"the heavier side of a fork":  {map[string]float64{"main.a main.serve": 45, "main.b main.serve": 40, "main.serve": 15}, "main.a"},
		"mutual recursion":            {map[string]float64{"main.a main.b main.a main.b": 5, "main.b main.a main.b": 1}, "main.a"},
		"only the standard library":   {map[string]float64{"runtime.gcBgMarkWorker": 5}, ""},
	} {
		var samples Samples
		for s, weight := range c.samples {
			samples = append(samples, Sample{calls(s), weight})
		}
		if spot, _ := samples.Hotspot(); spot.Frame.Function != c.want {
			t.Errorf("%s: %q, want %q", name, spot.Frame.Function, c.want)
		}
	}
}

func TestTheCompilersFunctionForAStructHasAShortName(t *testing.T) {
	f := Frame{Function: "type:.eq.go.shape.struct { example.com/dns.name string; example.com/dns.region string }"}
	if got := f.Short(); got != "type:.eq.go.shape.struct" {
		t.Errorf("%q", got)
	}
}
