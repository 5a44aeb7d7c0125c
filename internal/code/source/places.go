package source

import (
	"cmp"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// Bounds on the search for modules below a directory, which may be a home directory.
const (
	maxModuleDepth = 3
	maxSearchDirs  = 1000
)

// places are the only directories that source is read from. They come from the
// user and the environment, never from the evidence, and no go command is run.
type places struct {
	checkouts []checkout
	replaced  []replacement
	vendors   []vendor
	goroots   []*goroot
	cache     string // the module cache
}

// A checkout is a directory of the user's own source.
type checkout struct {
	dir    string
	module string // empty without a go.mod
	named  bool   // the user gave it with --source
}

// A replacement is a replace directive. If it names a directory, New.Path is absolute.
type replacement = modfile.Replace

// A vendor directory holds modules at the versions that its modules.txt gives.
type vendor struct {
	dir      string
	versions map[string]string
}

func findPlaces(dirs []string) *places {
	p := &places{cache: moduleCache()}
	for _, dir := range dirs {
		if !p.addGoroot(dir) {
			p.addTree(dir, true)
		}
	}
	p.addTree(".", false)
	for _, dir := range gorootDirs(p.cache) {
		p.addGoroot(dir)
	}
	return p
}

// addTree adds dir, the module and workspace around it, and the modules below it.
func (p *places) addTree(dir string, named bool) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return
	}
	if top, ok := nearest(dir, "go.mod"); ok {
		p.addCheckout(top, named)
	}
	p.addCheckout(dir, named)
	if work := goEnv("GOWORK"); filepath.IsAbs(work) {
		p.addWorkspace(work, named)
	} else if top, ok := nearest(dir, "go.work"); ok && work != "off" {
		p.addWorkspace(filepath.Join(top, "go.work"), named)
	}
	for _, below := range modulesBelow(dir) {
		p.addCheckout(below, named)
	}
}

func (p *places) addCheckout(dir string, named bool) {
	if slices.ContainsFunc(p.checkouts, func(c checkout) bool { return c.dir == dir }) {
		return
	}
	text, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
	p.checkouts = append(p.checkouts, checkout{dir: dir, module: modfile.ModulePath(text), named: named})
	p.addVendor(dir)
	if mod, err := modfile.Parse("go.mod", text, nil); err == nil {
		p.addReplacements(dir, mod.Replace)
	}
}

func (p *places) addWorkspace(name string, named bool) {
	text, _ := os.ReadFile(name)
	work, err := modfile.ParseWork(name, text, nil)
	if err != nil {
		return
	}
	dir := filepath.Dir(name)
	p.addVendor(dir)
	p.addReplacements(dir, work.Replace)
	for _, use := range work.Use {
		p.addCheckout(absolute(dir, use.Path), named)
	}
}

func (p *places) addReplacements(dir string, directives []*modfile.Replace) {
	for _, r := range directives {
		if r.New.Version == "" {
			r.New.Path = absolute(dir, r.New.Path)
			p.addCheckout(r.New.Path, false)
		}
		p.replaced = append(p.replaced, *r)
	}
}

func (p *places) addVendor(dir string) {
	v := vendor{dir: filepath.Join(dir, "vendor"), versions: map[string]string{}}
	text, err := os.ReadFile(filepath.Join(v.dir, "modules.txt"))
	if err != nil {
		return
	}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) >= 3 && words[0] == "#" && words[2] != "=>" {
			v.versions[words[1]] = words[2]
		}
	}
	p.vendors = append(p.vendors, v)
}

func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// nearest returns dir or the closest directory above it that holds name.
func nearest(dir, name string) (string, bool) {
	for {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

// modulesBelow returns the modules of a repository that holds several, nearest first.
func modulesBelow(top string) []string {
	var modules []string
	level, budget := []string{top}, maxSearchDirs
	for depth := 0; depth <= maxModuleDepth; depth++ {
		var next []string
		for _, dir := range level[:min(len(level), budget)] {
			budget--
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				switch name := entry.Name(); {
				case name == "go.mod":
					modules = append(modules, dir)
				case entry.IsDir() && name[0] != '.' && !strings.Contains(name, "@") &&
					!slices.Contains([]string{"vendor", "testdata", "node_modules"}, name):
					next = append(next, filepath.Join(dir, name))
				}
			}
		}
		level = next
	}
	return modules
}

// goEnv returns a setting as the go command would: from the environment, or as go env -w wrote it.
func goEnv(key string) string {
	if value := os.Getenv(key); value != "" {
		return value
	}
	config, _ := os.UserConfigDir()
	text, _ := os.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))
	for line := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(line, key+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func moduleCache() string {
	home, _ := os.UserHomeDir()
	gopath, _, _ := strings.Cut(goEnv("GOPATH"), string(filepath.ListSeparator))
	return cmp.Or(goEnv("GOMODCACHE"), filepath.Join(cmp.Or(gopath, filepath.Join(home, "go")), "pkg", "mod"))
}

// gorootDirs lists where Go releases are installed, the one in use first.
func gorootDirs(cache string) []string {
	dirs := []string{goEnv("GOROOT")}
	if command, err := exec.LookPath("go"); err == nil {
		if command, err = filepath.EvalSymlinks(command); err == nil {
			dirs = append(dirs, filepath.Dir(filepath.Dir(command)))
		}
	}
	dirs = append(dirs, build.Default.GOROOT, "/usr/local/go")
	home, _ := os.UserHomeDir()
	for _, pattern := range []string{filepath.Join(cache, "golang.org", "toolchain@*"), filepath.Join(home, "sdk", "go*"), "/usr/lib/go*"} {
		found, _ := filepath.Glob(pattern)
		dirs = append(dirs, found...)
	}
	return dirs
}
