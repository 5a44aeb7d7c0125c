// Package builds keeps the latest binaries that run and bench built, in the
// user's cache folder, so that their profiles can be disassembled afterwards.
package builds

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/wholefile"
	"github.com/lagwhy/lagwhy/internal/code/executable"
)

// Variable names the environment variable that moves the cache, or with "off" keeps nothing.
const Variable = "LAGWHY_CACHE"

// mostBytes holds both sides of a comparison of the largest services, or some 40 small ones.
const mostBytes = 512 << 20

const extension = ".build"

// scratchPath matches a built binary's path from the folder with a random name that it ran in.
var scratchPath = regexp.MustCompile(`lagwhy-(run|bench)-\d+[/\\].*`)

// Made reports whether run or bench built the binary that ran from this path.
func Made(ranAt string) bool { return scratchPath.MatchString(ranAt) }

// Keep copies a binary into the cache from where it ran, and drops those that were longest unused.
func Keep(ranAt string) error {
	if err := keep(ranAt, mostBytes); err != nil && !errors.Is(err, errOff) {
		return fmt.Errorf("the build is not kept for disasm (%w): set %s to a folder, or to off", err, Variable)
	}
	return nil
}

func keep(ranAt string, limit int64) error {
	dir, err := folder()
	if err != nil {
		return err
	}
	binary, err := executable.Open(ranAt)
	if err != nil {
		return nil //nolint:nilerr // what cannot be disassembled is not worth keeping
	}
	binary.Close()
	kept := filepath.Join(dir, name(ranAt, binary.BuildID))
	if touch(kept) == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := copyFile(kept, ranAt); err != nil {
		return err
	}
	return trim(dir, limit)
}

// Find returns the kept copy of the binary that a profile's mapping names.
func Find(ranAt, buildID string) (*executable.File, error) {
	dir, err := folder()
	if err != nil {
		return nil, err
	}
	kept := filepath.Join(dir, name(ranAt, buildID))
	_ = touch(kept) // a cache that cannot be written can still be read
	return executable.Open(kept)
}

var errOff = errors.New(Variable + " is off")

func folder() (string, error) {
	switch chosen := os.Getenv(Variable); chosen {
	case "off":
		return "", errOff
	case "":
		cache, err := os.UserCacheDir()
		return filepath.Join(cache, "lagwhy", "builds"), err
	default:
		return filepath.Join(chosen, "builds"), nil
	}
}

// name is by GNU build ID, so that runs of the same code share a copy. Only ELF binaries
// have one, by default from Go 1.24, and the rest go by the one run that they were built for.
func name(ranAt, buildID string) string {
	if buildID == "" || strings.Trim(buildID, "0123456789abcdef") != "" {
		buildID = filepath.ToSlash(scratchPath.FindString(ranAt))
	}
	return fmt.Sprintf("%.16x%s", sha256.Sum256([]byte(buildID)), extension)
}

func touch(path string) error { return os.Chtimes(path, time.Time{}, time.Now()) }

func copyFile(to, from string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return wholefile.Write(to, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}

// trim keeps the latest build, and as many before it as fit in limit bytes with it.
func trim(dir string, limit int64) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(info.Name()) == extension {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, file := range files {
		if limit -= file.Size(); limit < 0 && i > 0 {
			_ = os.Remove(filepath.Join(dir, file.Name())) // another lagwhy may have done so, or have it open
		}
	}
	return nil
}
