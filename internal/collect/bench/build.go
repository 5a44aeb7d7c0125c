package bench

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect/gocommand"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A goPackage is what go list says of one package.
type goPackage struct {
	ImportPath, Dir           string
	TestGoFiles, XTestGoFiles []string
	Module                    struct{ Path string }
}

// locate returns where to run the go command, and patterns as it takes them. A
// directory may be named without ./, and may be in another module than dir.
func locate(dir string, patterns []string) (string, []string, error) {
	located := slices.Clone(patterns)
	for i, pattern := range patterns {
		folder, deep := strings.CutSuffix(filepath.ToSlash(pattern), "/...")
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		info, err := os.Stat(folder)
		switch {
		case err != nil:
		case !info.IsDir() && strings.HasSuffix(pattern, ".go"):
			return "", nil, fmt.Errorf("%s is a file: name its package, and choose benchmarks with -- -bench NAME", pattern)
		case !info.IsDir():
		case len(patterns) == 1 && moduleRoot(folder) != moduleRoot(dir):
			if dir, located[i] = folder, "."; deep {
				located[i] = "./..."
			}
		case filepath.IsLocal(pattern) && !strings.HasPrefix(pattern, "."):
			located[i] = "./" + pattern
		}
	}
	// An overlay's paths must be spelt as the go command and git both see them.
	dir, err := filepath.EvalSymlinks(dir)
	return dir, located, err
}

// moduleRoot returns the nearest directory from dir upwards that has a go.mod, or "".
func moduleRoot(dir string) string {
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if filepath.Dir(dir) == dir {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

// listPackages returns the packages that patterns name and that declare a benchmark.
func listPackages(ctx context.Context, dir string, patterns, buildFlags []string) ([]goPackage, error) {
	listing, _, err := gocommand.Go{Dir: dir}.Run(ctx, slices.Concat([]string{"list"}, buildFlags,
		[]string{"-find", "-json=ImportPath,Dir,TestGoFiles,XTestGoFiles,Module", "--"}, patterns)...)
	if err != nil {
		return nil, fmt.Errorf("cannot find %s: %w", strings.Join(patterns, " "), err)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("reading go list: %w", err)
		}
		if slices.ContainsFunc(slices.Concat(p.TestGoFiles, p.XTestGoFiles), func(name string) bool {
			source, err := os.ReadFile(filepath.Join(p.Dir, name))
			return err != nil || bytes.Contains(source, []byte("func Benchmark"))
		}) {
			packages = append(packages, p)
		}
	}
	if len(packages) == 0 {
		return nil, fmt.Errorf("%s has no benchmark: write a func BenchmarkName(b *testing.B) in a _test.go file", strings.Join(patterns, " "))
	}
	return packages, nil
}

// build compiles a package's tests into scratch. It returns nil if they have no files.
func (r *revision) build(ctx context.Context, p goPackage) (*binary, error) {
	file, err := os.CreateTemp(r.scratch, "*.test.exe")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(file.Close(), os.Remove(file.Name())); err != nil {
		return nil, err
	}
	args := slices.Concat([]string{"test", "-c", "-vet=off", "-o", file.Name()}, r.buildFlags, []string{p.ImportPath})
	if _, _, err := (gocommand.Go{Dir: r.dir}).Run(ctx, args...); err != nil {
		return nil, fmt.Errorf("%s does not build%s:\n%w", p.ImportPath, r.at(), err)
	}
	if _, err := os.Stat(file.Name()); err != nil {
		return nil, nil
	}
	return &binary{goPackage: p, path: file.Name(), flags: r.flags}, nil
}

// process returns what the binary says of its own build.
func (b *binary) process() capture.Process {
	process := capture.Process{Main: stack.Module{Path: b.Module.Path}, CPUs: runtime.NumCPU()}
	info, err := buildinfo.ReadFile(b.path)
	if err != nil {
		return process
	}
	process.GoVersion = info.GoVersion
	for _, dep := range info.Deps {
		process.Deps = append(process.Deps, stack.Module{Path: dep.Path, Version: dep.Version})
	}
	return process
}
