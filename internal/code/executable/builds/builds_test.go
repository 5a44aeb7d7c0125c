package builds

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/executable"
)

// built returns a real binary where run would have built it. Its build ID is as -ldflags=-B says.
func built(t *testing.T, id string) (path, buildID string) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"go.mod": "module tiny\n", "main.go": "package main\n\nfunc main() {}\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	scratch, err := os.MkdirTemp(dir, "lagwhy-run-")
	if err != nil {
		t.Fatal(err)
	}
	path = filepath.Join(scratch, "tiny")
	if err := os.Rename(testenv.Build(t, dir, ".", "-trimpath", "-ldflags=-w -B="+id), path); err != nil {
		t.Fatal(err)
	}
	binary, err := executable.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	return path, binary.BuildID
}

func isKept(ranAt, buildID string) bool {
	binary, err := Find(ranAt, buildID)
	return err == nil && binary.Close() == nil
}

func TestWithoutABuildIDOnlyItsOwnRunFindsIt(t *testing.T) {
	t.Setenv(Variable, t.TempDir())
	path, id := built(t, "none")
	if err := Keep(path); err != nil || id != "" {
		t.Fatal(err, id)
	}
	// macOS gives /tmp as /private/tmp, and Windows gives a path and a time for an ID.
	if !isKept(path, "") || !isKept("/private"+path, "") || !isKept(path, path+"2026-03-04") {
		t.Error("the build is not found")
	}
	if isKept(strings.Replace(path, "lagwhy-run-", "lagwhy-run-1", 1), "") {
		t.Error("another run found it")
	}
}

func TestTheLongestUnusedGoFirst(t *testing.T) {
	cache := t.TempDir()
	t.Setenv(Variable, cache)
	var paths, ids [3]string
	for i, id := range []string{"0x01", "0x02", "0x03"} {
		paths[i], ids[i] = built(t, id)
	}
	for i := range 2 {
		long := time.Now().Add(time.Duration(i-2) * time.Hour)
		if err := keep(paths[i], mostBytes); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(filepath.Join(cache, "builds", name(paths[i], ids[i])), long, long); err != nil {
			t.Fatal(err)
		}
	}
	isKept(paths[0], ids[0])
	info, err := os.Stat(paths[0])
	if err == nil {
		err = keep(paths[2], 5*info.Size()/2)
	}
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []bool{true, false, true} {
		if isKept(paths[i], ids[i]) != want {
			t.Errorf("build %d: want kept to be %t", i, want)
		}
	}
}

func TestACacheThatIsOffOrBroken(t *testing.T) {
	path, id := built(t, "0x01")
	t.Setenv(Variable, "off")
	if err := Keep(path); err != nil || isKept(path, id) {
		t.Errorf("with the cache off: %v, or it was kept", err)
	}
	t.Setenv(Variable, path)
	if err := Keep(path); err == nil || !strings.Contains(err.Error(), Variable) {
		t.Errorf("with a file for a folder: %v", err)
	}
}
