// Package wholefile writes files that appear whole or not at all.
package wholefile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// The modes of new files, before the umask.
const (
	ordinary fs.FileMode = 0o666
	private  fs.FileMode = 0o600
)

// Write gives path what write writes. A file that is already there is replaced
// only once that has succeeded, and keeps its mode. A pipe or a device is written in place.
func Write(path string, write func(io.Writer) error) error { return replace(path, ordinary, write) }

// WritePrivate is Write for a file that only its owner may read, whatever it replaces.
func WritePrivate(path string, write func(io.Writer) error) error {
	return replace(path, private, write)
}

func replace(path string, mode fs.FileMode, write func(io.Writer) error) error {
	target, existing, err := destination(path)
	if err != nil {
		return err
	}
	if isStream(existing) {
		stream, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(buffer(stream, write), stream.Close())
	}
	inherits := existing != nil && mode != private
	if inherits {
		mode = existing.Mode().Perm()
	}
	draft, err := writeDraft(target, mode, write)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	if inherits {
		_ = os.Chmod(draft, mode) // whatever the umask; some file systems have no modes
	}
	return os.Rename(draft, target)
}

// writeDraft returns the name of a complete file beside target, or leaves none.
func writeDraft(target string, mode fs.FileMode, write func(io.Writer) error) (string, error) {
	draft, err := createBeside(target, mode)
	if err != nil {
		return "", err
	}
	if err := errors.Join(buffer(draft, write), draft.Sync(), draft.Close()); err != nil {
		_ = os.Remove(draft.Name())
		return "", err
	}
	return draft.Name(), nil
}

// Head returns the first n bytes of the file that Write would replace: none if it would replace nothing.
func Head(path string, n int64) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, nil // Write has its own words for what is wrong
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, n))
}

// Check reports whether Write could write to path. It changes nothing.
func Check(path string) error {
	target, existing, err := destination(path)
	if err != nil || isStream(existing) {
		return err
	}
	draft, err := createBeside(target, private)
	if err != nil {
		return err
	}
	return errors.Join(draft.Close(), os.Remove(draft.Name()))
}

func buffer(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 256<<10)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// destination follows links, and returns what is at path now, if anything.
func destination(path string) (target string, existing fs.FileInfo, err error) {
	if path == "" {
		return "", nil, errors.New("the name is empty")
	}
	existing, err = os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return path, nil, nil
	case err != nil:
		return "", nil, err
	case existing.IsDir():
		return "", nil, errors.New("it is a folder")
	case isStream(existing):
		return path, existing, nil
	case existing.Mode().Perm()&0o222 == 0:
		return "", nil, errors.New("it exists and is read-only")
	}
	target, err = filepath.EvalSymlinks(path)
	return target, existing, err
}

// isStream reports whether the file is a pipe or a device such as /dev/null,
// which must be written to and never replaced.
func isStream(info fs.FileInfo) bool { return info != nil && !info.Mode().IsRegular() }

// createBeside makes a hidden file from which a rename to target is atomic.
func createBeside(target string, mode fs.FileMode) (*os.File, error) {
	folder := filepath.Dir(target)
	file, err := os.OpenFile(filepath.Join(folder, ".lagwhy-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder %s does not exist", folder)
	}
	return file, err
}
