//go:build live

package launch_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func wantRuns(t *testing.T, printed, what string, flags ...string) *trial {
	t.Helper()
	r := newTrial().run(t.Context(), t, prepare(t, what, flags...))
	if r.wantWhole(t); strings.TrimSpace(r.printed.String()) != printed {
		t.Errorf("printed %q, want %q", &r.printed, printed)
	}
	return r
}

const vendored = `
-- go.mod --
module example.com/shop/v2
go 1.16
require example.com/dep v1.2.3
-- vendor/modules.txt --
# example.com/dep v1.2.3
## explicit
example.com/dep
-- vendor/example.com/dep/dep.go --
package dep
const Word = "vendored"
-- main.go --
package main
import ("os"; "example.com/dep")
var stamp string
func main() { println(dep.Word, tagged, stamp); os.Exit(0) }
-- tagged.go --
//go:build extra

package main
const tagged = "tagged"
`

func TestVendoredModuleWithAnOldGoLineAndFlags(t *testing.T) {
	defer enter(t, vendored)()
	t.Setenv("GOFLAGS", "'-ldflags=-X main.stamp=inherited -s'")
	r := wantRuns(t, "vendored tagged inherited", ".", "-tags=extra")
	if r.Name != "shop" || len(r.Process.Deps) != 1 || r.Process.Deps[0].Version != "v1.2.3" {
		t.Errorf("got %+v", r.Manifest)
	}
}

func TestGo122(t *testing.T) {
	collecttest.UseGo122(t)
	defer enter(t, vendored)()
	r := wantRuns(t, "vendored tagged old", ".", "-tags=extra", "-ldflags=-X main.stamp=old")
	collecttest.WantText(t, r.Process.GoVersion, "go1.22")
}

func TestWorkspaceAndTheUsersOverlay(t *testing.T) {
	defer enter(t, `
-- go.work --
go 1.22
use (
	./app
	./lib
)
-- app/go.mod --
module app
go 1.22
-- app/cmd/app/main.go --
package main
import "lib"
var stamp string
func main() { println(lib.Word, stamp) }
-- lib/go.mod --
module lib
go 1.22
-- lib/lib.go --
package lib
const Word = "original"
-- other.txt --
package lib
const Word = "overlaid"
-- overlay.json --
{"Replace": {"lib/lib.go": "other.txt"}}
`)()
	t.Setenv("GOFLAGS", "")
	wantRuns(t, "overlaid given", "app/cmd/app", "-overlay", "overlay.json", "--ldflags", "-X main.stamp=given")
}

func TestFilesOutsideAnyModule(t *testing.T) {
	defer enter(t, `
-- job.go --
package main
func main() { println(word) }
-- word.go --
package main
const word = "loose"
-- other.go --
package main
func main() {}
`)()
	if r := wantRuns(t, "loose", "job.go word.go"); r.Name != "job" || len(r.Process.Deps) > 0 {
		t.Errorf("got %+v", r.Manifest)
	}
}

func TestModuleAtAVersion(t *testing.T) {
	enter(t, `
-- source/go.mod --
module example.com/tool
go 1.22
-- source/cmd/tool/main.go --
package main
func main() { println("published") }
-- proxy/example.com/tool/@v/v1.0.0.mod --
module example.com/tool
go 1.22
-- proxy/example.com/tool/@v/v1.0.0.info --
{"Version": "v1.0.0"}
`)
	var archive bytes.Buffer
	err := zip.CreateFromDir(&archive, module.Version{Path: "example.com/tool", Version: "v1.0.0"}, "source")
	if err == nil {
		err = os.WriteFile("proxy/example.com/tool/@v/v1.0.0.zip", archive.Bytes(), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	proxy, _ := filepath.Abs("proxy")
	t.Setenv("GOPROXY", "file:///"+strings.TrimPrefix(filepath.ToSlash(proxy), "/"))
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("GOFLAGS", "-modcacherw")
	r := wantRuns(t, "published", "example.com/tool/cmd/tool@v1.0.0")
	if want := (stack.Module{Path: "example.com/tool", Version: "v1.0.0"}); r.Process.Main != want || len(r.Process.Deps) > 0 {
		t.Errorf("got %+v, want %v as the main module", r.Process, want)
	}
}
