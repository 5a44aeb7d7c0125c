package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect/gocommand"
	"github.com/lagwhy/lagwhy/internal/collect/labels"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A builder runs the go command for one program.
type builder struct {
	scratch string
	dir     string   // where go runs; "" for the working directory
	what    []string // a package, or files
	flags   []string
	overlay overlay
	env     struct{ GOVERSION, GOFLAGS, GOMODCACHE, GOMOD string }

	outsideWorkspace bool
	version          string // of the main module, if it was downloaded
}

// A listing is what go list says of a package.
type listing struct {
	Dir, ImportPath, Name string
	Module                *listedModule
}

type listedModule struct{ Path, Version, Dir string }

// build compiles p's binary, with the agent in it, from a package or from files.
func (p *Program) build(ctx context.Context, what []string, options BuildOptions) error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("building needs the go command on PATH: install Go, or give a built binary")
	}
	b := &builder{scratch: p.scratch, what: slices.Clone(what), overlay: overlay{dir: p.scratch, Replace: map[string]string{}}}
	if err := b.readEnv(ctx); err != nil {
		return err
	}
	if err := b.takeFlags(options.Flags); err != nil {
		return err
	}
	pkg, err := b.locate(ctx)
	if err != nil {
		return err
	}
	// The module's go line may have chosen another toolchain.
	if err := b.readEnv(ctx); err != nil {
		return err
	}
	release, _, _ := strings.Cut(b.env.GOVERSION, " ")
	if version.IsValid(release) && version.Compare(release, "go1.22") < 0 {
		return fmt.Errorf("run needs Go 1.22 or newer, and this is %s: upgrade, or build the program yourself and give the binary", release)
	}
	if version.Lang(release) != "go1.22" {
		b.allowLinknames()
	}

	importer, err := b.overlay.addAgent(pkg)
	if err != nil {
		return err
	}
	unversioned, _, _ := module.SplitPathVersion(pkg.ImportPath)
	p.Dir, p.Name = pkg.Dir, path.Base(unversioned)
	if strings.HasSuffix(b.what[0], ".go") {
		if p.Name = strings.TrimSuffix(filepath.Base(b.what[0]), ".go"); p.Name == "main" {
			p.Name = filepath.Base(pkg.Dir)
		}
		b.what = append(b.what, importer)
	}
	if pkg.Module != nil {
		p.module = stack.Module{Path: pkg.Module.Path, Version: b.version}
	}
	p.Binary = filepath.Join(p.scratch, "bin", p.Name)
	if runtime.GOOS == "windows" {
		p.Binary += ".exe"
	}
	target := append([]string{"-o", p.Binary}, b.what...)
	if !options.NoLabels {
		var built bool
		if built, p.unlabelled = b.buildWithLabels(ctx, target); built {
			return nil
		}
	}
	// If the program itself is at fault, it is this build whose message says so.
	if _, _, err := b.withFlags(ctx, "build", b.flags, target...); err != nil {
		return fmt.Errorf("%s does not build:\n%w", strings.Join(what, " "), err)
	}
	return nil
}

// allLabels is what a program without labels does not tell.
const allLabels = "queries, hosts and route patterns"

// buildWithLabels reports whether it made the binary, and which labels the program will lack.
func (b *builder) buildWithLabels(ctx context.Context, target []string) (built bool, lacks capture.Missing) {
	flags, err := labels.Flags(b.flags)
	if err != nil {
		return false, capture.Missing{What: allLabels, How: err.Error()}
	}
	_, messages, err := b.withFlags(ctx, "build", flags, target...)
	if err != nil {
		return false, capture.Missing{What: allLabels, How: "the program does not build with the code that records them: try a newer lagwhy"}
	}
	if skipped := labels.Skipped(messages); len(skipped) > 0 {
		lacks = capture.Missing{What: "labels from " + strings.Join(skipped, ", "), How: "lagwhy does not know the version in this program"}
	}
	return true, lacks
}

func (b *builder) readEnv(ctx context.Context) error {
	out, _, err := b.run(ctx, "env", "-json", "GOVERSION", "GOFLAGS", "GOMODCACHE", "GOMOD")
	if err != nil {
		return err
	}
	return json.Unmarshal(out, &b.env)
}

// locate finds the main package, and leaves b set to build it.
func (b *builder) locate(ctx context.Context) (pkg listing, err error) {
	name := b.what[0]
	info, statErr := os.Stat(name)
	switch {
	case strings.HasSuffix(name, ".go") && (statErr != nil || !info.IsDir()):
		return b.locateFiles(ctx)
	case statErr == nil:
		if filepath.IsLocal(name) {
			b.what[0] = "./" + filepath.ToSlash(filepath.Clean(name))
		}
		// A folder in another module is built from there.
		if pkg, err = b.list(ctx, b.what[0]); err != nil {
			b.dir, b.what[0] = name, "."
			pkg, err = b.list(ctx, ".")
		}
	case strings.Contains(name, "@"):
		pkg, err = b.download(ctx, name)
	default:
		pkg, err = b.list(ctx, name)
	}
	switch {
	case err != nil:
		return pkg, fmt.Errorf("%s is neither a binary nor a package that go can build:\n%w", name, err)
	case pkg.Name != "main":
		return pkg, fmt.Errorf("%s is package %s, not a program: give a main package, or use lagwhy bench for a library", name, pkg.Name)
	case pkg.Module != nil && (pkg.Module.Dir == "" || strings.HasPrefix(pkg.Dir, b.env.GOMODCACHE+string(filepath.Separator))):
		return pkg, fmt.Errorf("go lets nothing be added to a package in the module cache or vendor: run it as %s@VERSION", pkg.ImportPath)
	}
	return pkg, nil
}

// locateFiles finds the import path of the folder that the files are in, for the agent to go under.
func (b *builder) locateFiles(ctx context.Context) (pkg listing, err error) {
	for i, file := range b.what {
		if _, err := os.Stat(file); err != nil {
			return pkg, err
		}
		if b.what[i], err = filepath.Abs(file); err != nil {
			return pkg, err
		}
	}
	b.dir = filepath.Dir(b.what[0])
	if err := b.readEnv(ctx); err != nil {
		return pkg, err
	}
	if b.env.GOMOD == os.DevNull {
		release, _, _ := strings.Cut(b.env.GOVERSION, " ")
		goMod := "module program\n\ngo " + strings.TrimPrefix(version.Lang(release), "go") + "\n"
		return listing{Dir: b.dir, ImportPath: "program", Module: &listedModule{Path: "program", Dir: b.dir}}, b.overlay.add(filepath.Join(b.dir, "go.mod"), []byte(goMod))
	}
	// With -e, the folder is listed even if its files do not make one package.
	return b.list(ctx, "-e", ".")
}

// download copies the module that holds path@version out of the module cache, which takes no overlay.
func (b *builder) download(ctx context.Context, name string) (pkg listing, err error) {
	importPath, _, _ := strings.Cut(name, "@")
	b.dir, b.what = b.scratch, []string{importPath}
	b.outsideWorkspace = true
	if _, _, err = b.run(ctx, "mod", "init", "download"); err != nil {
		return pkg, err
	}
	if _, _, err = b.run(ctx, "get", name); err != nil {
		return pkg, err
	}
	if pkg, err = b.list(ctx, importPath); err != nil {
		return pkg, err
	}
	if pkg.Module == nil {
		return pkg, errors.New("it is in no module")
	}
	b.version = pkg.Module.Version
	// Laid out as in the cache, the copy's paths still tell the module and its version.
	b.dir = filepath.Join(b.scratch, "pkg", "mod", filepath.FromSlash(pkg.Module.Path)+"@"+pkg.Module.Version)
	if err := os.CopyFS(b.dir, os.DirFS(pkg.Module.Dir)); err != nil {
		return pkg, err
	}
	if _, err := os.Stat(filepath.Join(b.dir, "go.mod")); err != nil {
		if _, _, err = b.run(ctx, "mod", "init", pkg.Module.Path); err != nil {
			return pkg, err
		}
	}
	b.flags = append(b.flags, "-mod=mod")
	return b.list(ctx, importPath)
}

func (b *builder) list(ctx context.Context, args ...string) (pkg listing, err error) {
	out, _, err := b.withFlags(ctx, "list", b.flags, append([]string{"-find", "-json=Dir,ImportPath,Name,Module"}, args...)...)
	if err != nil {
		return pkg, err
	}
	packages := json.NewDecoder(bytes.NewReader(out))
	if packages.Decode(&pkg) != nil || packages.More() {
		return pkg, errors.New("it must match exactly one package")
	}
	return pkg, nil
}

// withFlags runs a go command that takes build flags.
func (b *builder) withFlags(ctx context.Context, verb string, flags []string, args ...string) (stdout, stderr []byte, err error) {
	file, err := b.overlay.save()
	if err != nil {
		return nil, nil, err
	}
	return b.run(ctx, slices.Concat([]string{verb, "-overlay", file}, flags, args)...)
}

// run returns the go command's output, or its own words as the error.
func (b *builder) run(ctx context.Context, args ...string) (stdout, stderr []byte, err error) {
	const mostLines = 30
	command := gocommand.Go{Dir: b.dir}
	if b.outsideWorkspace {
		command.Env = []string{"GOWORK=off"}
	}
	stdout, stderr, err = command.Run(ctx, args...)
	if err == nil || ctx.Err() != nil {
		return stdout, stderr, err
	}
	lines := strings.Split(err.Error(), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "go: downloading ") })
	if len(lines) > mostLines {
		lines = append(lines[:mostLines], "and more")
	}
	return nil, nil, errors.New(strings.Join(lines, "\n"))
}
