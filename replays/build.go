package main

import (
	"context"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lagwhy/lagwhy/replays/internal/process"
	"github.com/lagwhy/lagwhy/replays/internal/servers"
)

// A program is one side of a replay, built.
type program struct{ source, binary string }

// A builder keeps sources and binaries in a folder outside the tree, where the next run finds them.
type builder struct {
	cache     string
	workloads string // the folder of our services
}

func (b builder) build(ctx context.Context, r *replay, s side) (program, error) {
	if r.Server != "" {
		return b.server(ctx, r.Module+"@"+r.version(s), servers.All[r.Server].Package)
	}
	return b.workload(ctx, r, s)
}

// place keeps "@v" out of the path, where it would mark the service's own code as a dependency's.
func (b builder) place(name string) program {
	dir := filepath.Join(b.cache, strings.NewReplacer("/", "_", "@", "-").Replace(name))
	return program{source: filepath.Join(dir, "src"), binary: filepath.Join(dir, "program")}
}

// server builds a main package in a copy of its module, so that the module's own go.mod decides every version.
func (b builder) server(ctx context.Context, release, pkg string) (program, error) {
	p := b.place(release)
	if _, err := os.Stat(p.binary); err == nil {
		return p, nil
	}
	out, err := goTool(ctx, b.cache, "mod", "download", "-json", release)
	if err != nil {
		return p, fmt.Errorf("%w%s", err, out)
	}
	var module struct{ Dir string }
	if err := json.Unmarshal(out, &module); err != nil {
		return p, err
	}
	if err := replaceDir(p.source, module.Dir); err != nil {
		return p, err
	}
	_, err = goTool(ctx, p.source, "build", "-o", p.binary, pkg)
	return p, err
}

// workload builds our service against one release of a library.
func (b builder) workload(ctx context.Context, r *replay, s side) (program, error) {
	version := r.version(s)
	p := b.place(r.Name + "@" + version)
	if err := replaceDir(p.source, filepath.Join(b.workloads, r.Name)); err != nil {
		return p, err
	}
	if err := replaceDir(filepath.Join(p.source, "service"), filepath.Join(b.workloads, "service")); err != nil {
		return p, err
	}
	mod := "module example.com/app\n\ngo 1.26.0\n\n"
	if r.Module != "" {
		mod += "require " + r.Module + " " + version + "\n"
	}
	for _, other := range r.With {
		mod += "require " + strings.NewReplacer("@*", " "+version, "@", " ").Replace(other) + "\n"
	}
	if err := os.WriteFile(filepath.Join(p.source, "go.mod"), []byte(mod), 0o644); err != nil {
		return p, err
	}
	if _, err := goTool(ctx, p.source, "build", "-mod=mod", "-o", p.binary, "."); err != nil {
		return p, err
	}
	info, err := buildinfo.ReadFile(p.binary)
	if err != nil {
		return p, err
	}
	for _, dep := range info.Deps {
		if dep.Path == r.Module && dep.Version != version {
			return p, fmt.Errorf("another module raised %s from %s to %s: name an older one under \"with\"", r.Module, version, dep.Version)
		}
	}
	return p, nil
}

// buildEnv is the environment of every build, lagwhy run's included. These projects release without cgo.
func buildEnv() []string { return append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off") }

// goTool runs the go command at the lowest priority.
func goTool(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := process.Command(ctx, "nice", append([]string{"-n", "19", "go"}, args...)...)
	cmd.Dir, cmd.Env = dir, buildEnv()
	return process.Output(cmd)
}

// replaceDir makes to a writable copy of from.
func replaceDir(to, from string) error {
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	return os.CopyFS(to, os.DirFS(from))
}
