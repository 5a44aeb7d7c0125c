package wholefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// WriteNew is WritePrivate to stem+extension, or if that is taken to
// stem-2+extension and so on. No two callers get one name, in any process.
func WriteNew(stem, extension string, write func(io.Writer) error) (path string, err error) {
	draft, err := writeDraft(stem, private, write)
	if err != nil {
		return "", err
	}
	defer os.Remove(draft)
	// A hard link would take the name in one step, but many file systems have none.
	if path, err = take(stem, extension, createEmpty); err != nil {
		return "", err
	}
	if err := os.Rename(draft, path); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}

// NewFolder makes a folder, and numbers its name as WriteNew does.
func NewFolder(stem string) (string, error) {
	return take(stem, "", func(name string) error { return os.Mkdir(name, 0o777) })
}

// take returns the first name for which create does not fail with fs.ErrExist.
func take(stem, extension string, create func(string) error) (string, error) {
	name := stem + extension
	for n := 2; ; n++ {
		if err := create(name); !errors.Is(err, fs.ErrExist) {
			return name, err
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}

func createEmpty(name string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, private)
	if err != nil {
		return err
	}
	return file.Close()
}

// ErrInUse is the error for a folder that holds files, or that another caller has claimed.
var ErrInUse = errors.New("the folder is in use")

// claimName marks a folder that is about to get its first file.
const claimName = ".lagwhy-claim"

// CheckEmpty returns ErrInUse if folder has a file that is not hidden.
func CheckEmpty(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			return ErrInUse
		}
	}
	return err
}

// Claim makes folder if need be, and keeps other callers out of it. It fails
// with ErrInUse unless the folder is empty. Call release once it no longer is.
func Claim(folder string) (release func(), err error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	mark := filepath.Join(folder, claimName)
	if err := createEmpty(mark); errors.Is(err, fs.ErrExist) {
		return nil, ErrInUse
	} else if err != nil {
		return nil, err
	}
	release = func() { _ = os.Remove(mark) }
	if err := CheckEmpty(folder); err != nil {
		release()
		return nil, err
	}
	return release, nil
}
