package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// An overlay shows the go command another revision in place of the working
// tree. Unlike a checkout it needs no change to the repository, and it keeps
// go.work, relative replacements, ignored generated files and the build cache.
type overlay struct {
	commit   string
	replace  map[string]string // by path in the working tree; "" hides the file
	warnings []string
}

// git runs commands that only read.
type git struct{ dir string }

func (g git) output(ctx context.Context, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks"}, args...)...)
	var messages bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = g.dir, strings.NewReader(input), &messages
	output, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("git is not on PATH")
	case err != nil && messages.Len() > 0:
		return "", errors.New(strings.TrimSpace(messages.String()))
	}
	return string(output), err
}

// newOverlay writes the files that differ at ref into scratch.
func newOverlay(ctx context.Context, dir, ref, scratch string) (*overlay, error) {
	up, err := git{dir}.output(ctx, "", "rev-parse", "--show-cdup")
	if err != nil {
		return nil, fmt.Errorf("--against needs a git repository: %w", err)
	}
	root := git{filepath.Join(dir, strings.TrimSpace(up))}
	commit, err := root.output(ctx, "", "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("git has no revision %q: check its name, or fetch it if this is a shallow clone", ref)
	}
	o := &overlay{commit: strings.TrimSpace(commit), replace: map[string]string{}}

	untracked, err := root.output(ctx, "", "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(untracked, "\x00") {
		// An untracked go.work is the user's set-up, and a name ending in / a repository of its own.
		if name != "" && !strings.HasPrefix(path.Base(name), "go.work") && !strings.HasSuffix(name, "/") {
			o.replace[filepath.Join(root.dir, name)] = ""
		}
	}
	// Unlike git diff, this never writes the index.
	changes, err := root.output(ctx, "", "diff-index", "-z", "--raw", "--no-renames", "--ignore-submodules=untracked", o.commit, "--")
	if err != nil {
		return nil, err
	}
	var names, blobs []string
	for fields := strings.Split(changes, "\x00"); len(fields) >= 2; fields = fields[2:] {
		// ":OLDMODE NEWMODE OLDBLOB NEWBLOB STATUS", then the name.
		entry, name := strings.Fields(fields[0]), filepath.Join(root.dir, fields[1])
		switch {
		case entry[0] == ":160000" || entry[1] == "160000":
			o.warnings = append(o.warnings, fmt.Sprintf("the submodule %s differs at %s, and both sides were built with the one checked out", fields[1], ref))
		case entry[0] == ":120000" || entry[1] == "120000": // a symbolic link stays as it is
		case entry[0] == ":000000":
			o.replace[name] = ""
		default:
			names, blobs = append(names, name), append(blobs, entry[2])
		}
	}
	return o, o.extract(ctx, root, names, blobs, scratch)
}

func (o *overlay) extract(ctx context.Context, root git, names, blobs []string, scratch string) error {
	if len(blobs) == 0 {
		return nil
	}
	batch, err := root.output(ctx, strings.Join(blobs, "\n")+"\n", "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return err
	}
	for i, name := range names {
		header, rest, _ := strings.Cut(batch, "\n")
		size, err := strconv.Atoi(header)
		if err != nil || size >= len(rest) {
			return fmt.Errorf("git cannot read %s at %.12s: fetch that revision whole", name, o.commit)
		}
		content := []byte(rest[:size])
		batch = rest[size+1:]
		// Git lists a file that was only touched, too.
		if current, err := os.ReadFile(name); err == nil && bytes.Equal(current, content) {
			delete(o.replace, name)
			continue
		}
		o.replace[name] = filepath.Join(scratch, fmt.Sprintf("%d-%s", i, filepath.Base(name)))
		if err := os.WriteFile(o.replace[name], content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// keepTests leaves the working tree's test files in view.
func (o *overlay) keepTests() {
	maps.DeleteFunc(o.replace, func(name, _ string) bool { return strings.HasSuffix(name, "_test.go") })
}

// lacks reports whether the package's directory holds no Go file at this revision.
func (o *overlay) lacks(p goPackage) bool {
	for name, replacement := range o.replace {
		if replacement != "" && filepath.Dir(name) == p.Dir && strings.HasSuffix(name, ".go") {
			return false
		}
	}
	entries, _ := os.ReadDir(p.Dir)
	for _, entry := range entries {
		if _, hidden := o.replace[filepath.Join(p.Dir, entry.Name())]; !hidden && strings.HasSuffix(entry.Name(), ".go") {
			return false
		}
	}
	return true
}

// flag writes the overlay into scratch, and returns the build flag that applies it.
func (o *overlay) flag(scratch string) (string, error) {
	text, err := json.Marshal(map[string]any{"Replace": o.replace})
	if err != nil {
		return "", err
	}
	name := filepath.Join(scratch, "overlay.json")
	return "-overlay=" + name, os.WriteFile(name, text, 0o600)
}
