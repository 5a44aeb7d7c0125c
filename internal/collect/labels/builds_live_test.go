//go:build live

package labels_test

import (
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/collect/launch"
)

func TestGo122WithTheOldServeMux(t *testing.T) {
	collecttest.UseGo122(t)
	t.Setenv("GODEBUG", "httpmuxgo121=1")
	// To the old one, the inner pattern matches nothing.
	run(t, "testdata/plain", launch.BuildOptions{}).want(t, strings.Replace(plainLabels, "route GET /orders/{id}\n", "", 1))
}

func TestTheUsersCompilerFlagsStillApply(t *testing.T) {
	t.Setenv("GOFLAGS", "-buildvcs=false -gcflags=database/sql=-no-such-flag")
	_, err := launch.Prepare(t.Context(), []string{"testdata/plain"}, launch.BuildOptions{})
	collecttest.WantText(t, err, "-no-such-flag")

	t.Setenv("GOFLAGS", "-buildvcs=false")
	run(t, "testdata/plain", launch.BuildOptions{Flags: []string{"-gcflags", "database/...=-N -l"}}).want(t, plainLabels)
}

func TestBuildsWithoutLabels(t *testing.T) {
	// With this file, runtime/trace cannot take the recorder in, and the hooks cannot link.
	dir := t.TempDir()
	clash, overlay := filepath.Join(dir, "clash.go"), filepath.Join(dir, "overlay.json")
	check(t, os.WriteFile(clash, []byte("package trace\nconst lagwhy_On = 0\n"), 0o600))
	check(t, os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, filepath.Join(build.Default.GOROOT, "src/runtime/trace/clash.go"), clash), 0o600))

	for says, flags := range map[string][]string{
		"a -toolexec of its own":       {"-toolexec", testenv.Program(t, "env")},
		"does not build with the code": {"-overlay", overlay},
	} {
		o := run(t, "testdata/plain", launch.BuildOptions{Flags: flags})
		if collecttest.WantText(t, o.missing, says); len(o.missing) != 1 || len(o.labels) > 0 {
			t.Errorf("%s: got labels %q, and missing %v", flags, o.labels, o.missing)
		}
	}
	if o := run(t, "testdata/plain", launch.BuildOptions{NoLabels: true}); len(o.missing) > 0 || len(o.labels) > 0 {
		t.Errorf("labels were turned off: got %q, and missing %v", o.labels, o.missing)
	}
}

// One of these libraries lacks the function that its hook goes in, and the other a field that its hook reads.
const strangers = `
-- go.mod --
module app
go 1.22
require (
	github.com/go-chi/chi/v5 v5.0.0
	github.com/gin-gonic/gin v1.0.0
)
replace github.com/go-chi/chi/v5 => ./chi
replace github.com/gin-gonic/gin => ./gin
-- chi/go.mod --
module github.com/go-chi/chi/v5
-- chi/chi.go --
package chi
-- gin/go.mod --
module github.com/gin-gonic/gin
-- gin/gin.go --
package gin
type Engine struct{}
type Context struct{}
func (c *Context) Next() {}
func (*Engine) handleHTTPRequest(c *Context) { c.Next() }
-- main.go --
package main
import ("net/http"; "net/http/httptest"; _ "github.com/gin-gonic/gin"; _ "github.com/go-chi/chi/v5")
func main() {
	http.HandleFunc("/", http.NotFound)
	http.DefaultServeMux.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil))
}
`

func TestUnknownVersionsGoWithout(t *testing.T) {
	dir := t.TempDir()
	check(t, txtar.Write(txtar.Parse([]byte(strangers)), dir))
	for range 2 { // the second time, from the cache
		o := run(t, dir, launch.BuildOptions{})
		collecttest.WantText(t, o.missing, "labels from github.com/gin-gonic/gin, github.com/go-chi/chi/v5 ")
		collecttest.WantText(t, o.labels, "route GET /")
	}
}
