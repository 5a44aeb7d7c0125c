package capture

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
)

// Extension ends the names that lagwhy gives to capture files.
const Extension = ".lagwhy"

// Save writes the capture to path. The file appears whole or not at all, and
// one that is already there is replaced only by a complete capture.
func (c *Capture) Save(path string) error {
	return saveError(path, c.save(path))
}

// CheckWritable reports whether Save could write to path, so that a command
// can fail before it collects. It changes nothing.
func CheckWritable(path string) error {
	target, existing, err := destination(path)
	if err != nil || isStream(existing) {
		return saveError(path, err)
	}
	draft, err := createBeside(target)
	if err != nil {
		return saveError(path, err)
	}
	return saveError(path, errors.Join(draft.Close(), os.Remove(draft.Name())))
}

func saveError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot save the capture as %s: %w. Choose another place with -o", path, cause(err))
}

func (c *Capture) save(path string) error {
	target, existing, err := destination(path)
	if err != nil {
		return err
	}
	if isStream(existing) {
		stream, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(c.writeBuffered(stream), stream.Close())
	}
	draft, err := createBeside(target)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if existing != nil {
		_ = draft.Chmod(existing.Mode().Perm()) // some file systems have no modes
	}
	if err := errors.Join(c.writeBuffered(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), target)
}

func (c *Capture) writeBuffered(file *os.File) error {
	buffered := bufio.NewWriterSize(file, 256<<10)
	if err := c.writeZip(buffered); err != nil {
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
// Unlike os.CreateTemp, it leaves the mode to the umask.
func createBeside(target string) (*os.File, error) {
	folder := filepath.Dir(target)
	file, err := os.OpenFile(filepath.Join(folder, ".lagwhy-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder %s does not exist", folder)
	}
	return file, err
}

// DefaultName returns a name in the working directory that no file has, such
// as shop-20260304-091500.lagwhy. Call it just before Save.
func DefaultName(program string, at time.Time) string {
	base := strings.TrimSuffix(lastElement(program), ".exe")
	// Windows reserves names such as con and nul, up to the first dot.
	stem := strings.ReplaceAll(safeName(base, "capture"), ".", "-") + at.Format("-20060102-150405")
	return unusedName(stem, Extension, func(name string) bool {
		_, err := os.Lstat(name)
		return err == nil
	})
}

func unusedName(stem, extension string, taken func(string) bool) string {
	name := stem + extension
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
	return name
}

func lastElement(name string) string {
	name = strings.TrimRight(name, `/\`)
	return name[strings.LastIndexAny(name, `/\`)+1:]
}

// safeName makes text into a short file name that needs no quoting in a shell,
// is not taken for a flag and is not hidden.
func safeName(text, fallback string) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.'
	})
	name := []rune(strings.Join(words, "-"))
	if safe := strings.Trim(string(name[:min(len(name), 48)]), ".-"); safe != "" {
		return safe
	}
	return fallback
}
