package source

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A candidate is a file that may hold a frame.
type candidate struct {
	root   string // it must lie under this directory
	name   string // relative to root, with forward slashes
	module string // if known without reading a go.mod
	caveat string
	local  bool // root is a checkout
}

func (c candidate) path() string { return filepath.Join(c.root, filepath.FromSlash(c.name)) }

func (c candidate) modulePath() string {
	if !c.local {
		return c.module
	}
	_, path := moduleAround(c.path())
	return path
}

// moduleAround returns the directory and path of the module that holds file.
func moduleAround(file string) (dir, path string) {
	dir, ok := nearest(filepath.Dir(file), "go.mod")
	if !ok {
		return "", ""
	}
	text, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
	return dir, modfile.ModulePath(text)
}

// candidates lists the files that may hold frame, likeliest first, and what to
// say if none of them exists.
func (f *Finder) candidates(frame stack.Frame) ([]candidate, error) {
	if frame.Standard() {
		standard, err := f.standardCandidates(frame)
		// A module's own name may start like a standard package's.
		return append(standard, f.byImportPath(frame.File)...), err
	}
	if m := frame.Module(); m.Path != "" {
		_, name, _ := strings.Cut(frame.File[strings.LastIndex(frame.File, "@v"):], "/")
		// An absolute path is in the module cache, and so already names any replacement.
		return f.inModule(m, name, !isAbsolute(frame.File)),
			fmt.Errorf("%s %s is not in the module cache: run go mod download %[1]s@%[2]s", m.Path, m.Version)
	}
	missing := fmt.Errorf("%s is not in this checkout: run lagwhy in the program's checkout, or name it with --source", frame.File)
	if i := strings.LastIndex("/"+frame.File, "/vendor/"); i >= 0 {
		return f.vendored(frame.File[i+len("vendor/"):]), missing
	}
	return f.inCheckouts(frame), missing
}

// isAbsolute reports whether a path is absolute on any system.
func isAbsolute(name string) bool {
	return strings.HasPrefix(name, "/") || strings.Index(name, ":/") == 1
}

// inModule returns the copies of a file in one version of a module. -trimpath
// writes the version that was required even where another replaced it.
func (f *Finder) inModule(m stack.Module, name string, replaceable bool) []candidate {
	var list []candidate
	for _, v := range f.places.vendors {
		if v.versions[m.Path] == m.Version {
			list = append(list, candidate{root: v.dir, name: m.Path + "/" + name, module: m.Path})
		}
	}
	cached := module.Version(m)
	for _, r := range f.places.replaced {
		if replaceable && r.Old.Path == m.Path && (r.Old.Version == "" || r.Old.Version == m.Version) {
			if r.New.Version == "" {
				return append(list, candidate{root: r.New.Path, name: name, module: m.Path})
			}
			cached = r.New
			break
		}
	}
	escapedPath, pathErr := module.EscapePath(cached.Path)
	escapedVersion, versionErr := module.EscapeVersion(cached.Version)
	if pathErr == nil && versionErr == nil {
		list = append(list, candidate{root: filepath.Join(f.places.cache, escapedPath+"@"+escapedVersion), name: name, module: m.Path})
	}
	for _, c := range f.places.checkouts {
		// A checkout has no version, so only the user can vouch for it.
		if _, version, _ := strings.Cut(filepath.Base(c.dir), "@"); c.named && c.module == m.Path && (version == "" || version == escapedVersion) {
			list = append(list, candidate{root: c.dir, name: name, module: m.Path})
		}
	}
	return list
}

// vendored returns the copies of a file that was built from a vendor directory,
// whose paths hold no version.
func (f *Finder) vendored(name string) []candidate {
	var owner stack.Module
	for _, dep := range f.options.Deps {
		if strings.HasPrefix(name, dep.Path+"/") && len(dep.Path) > len(owner.Path) {
			owner = dep
		}
	}
	if owner.Version != "" {
		return f.inModule(owner, name[len(owner.Path)+1:], true)
	}
	var list []candidate
	for _, v := range f.places.vendors {
		c := candidate{root: v.dir, name: name}
		for path := range v.versions {
			if strings.HasPrefix(name, path+"/") && len(path) > len(c.module) {
				c.module = path
			}
		}
		list = append(list, c)
	}
	return list
}

// byImportPath returns the checkouts' files for a path that starts with its
// module's path, as -trimpath writes it, or that holds it, as a GOPATH does.
func (f *Finder) byImportPath(recorded string) []candidate {
	var list []candidate
	for _, c := range f.places.checkouts {
		name, ok := strings.CutPrefix(recorded, c.module+"/")
		if !ok {
			_, name, ok = strings.Cut(recorded, "/src/"+c.module+"/")
		}
		if ok && c.module != "" {
			list = append(list, candidate{root: c.dir, name: name, local: true})
		}
	}
	return list
}

func (f *Finder) inCheckouts(frame stack.Frame) []candidate {
	var list []candidate
	for _, c := range f.places.checkouts {
		if name, ok := under(c.dir, filepath.FromSlash(frame.File)); ok {
			list = append(list, candidate{root: c.dir, name: name, local: true})
		}
	}
	list = append(list, f.byImportPath(frame.File)...)
	if main := f.options.Main; main.Version != "" {
		if name, ok := strings.CutPrefix(frame.File, main.Path+"/"); ok {
			list = append(list, f.inModule(main, name, false)...)
		}
	}
	// Another machine's path ends as the local one does. The longest ending wins.
	for name, more := frame.File, true; more; _, name, more = strings.Cut(name, "/") {
		for _, c := range f.places.checkouts {
			if guess := (candidate{root: c.dir, name: name, local: true}); f.options.Disk.open(guess) != nil && f.plausible(guess, frame, c.named) {
				list = append(list, guess)
			}
		}
	}
	return list
}

// plausible reports whether a file that merely ends like the frame's is in the
// frame's module and package. Every program has a main.go with a main.main.
func (f *Finder) plausible(guess candidate, frame stack.Frame, named bool) bool {
	dir, modulePath := moduleAround(guess.path())
	if modulePath == "" {
		return named || f.options.Main.Path == "" && !namesModule(frame.File)
	}
	if namesModule(frame.File) {
		return false // byImportPath has dealt with this module's files
	}
	name, _ := under(dir, filepath.Dir(guess.path()))
	if pkg := strings.TrimSuffix(frame.Package(), "_test"); pkg == path.Join(modulePath, name) {
		return true
	} else if pkg != "main" && pkg != "" && !parseName(frame).nested {
		return false
	}
	main := f.options.Main.Path
	return main == "" || main == modulePath || main == "command-line-arguments"
}

// namesModule reports whether a recorded path starts with a host name, as -trimpath writes it.
func namesModule(recorded string) bool {
	first, _, ok := strings.Cut(recorded, "/")
	return ok && strings.Index(first, ".") > 0
}
