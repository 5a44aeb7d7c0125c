package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// temporaryFile returns an empty file and the function that disposes of it.
func temporaryFile() (*os.File, func() error, error) {
	file, err := os.CreateTemp("", "lagwhy-*")
	if err != nil {
		return nil, nil, fmt.Errorf("cannot make a temporary file in %s: %w. Set TMPDIR to a folder that you can write to", os.TempDir(), cause(err))
	}
	// Where an open file can lose its name, even a killed process leaves nothing behind.
	if os.Remove(file.Name()) == nil {
		return file, file.Close, nil
	}
	return file, func() error { return errors.Join(file.Close(), os.Remove(file.Name())) }, nil
}

// CheckSpool fails if a trace would have nowhere to go, as in a container with a read-only root.
func CheckSpool() error {
	_, remove, err := temporaryFile()
	if err != nil {
		return err
	}
	return remove()
}

// scratchMemory is how much a scratch holds before it turns to the disk.
const scratchMemory = 16 << 20

// A scratch makes streams seekable: standard input, and what archives unpack
// to. All go in one nameless file, so no name in an archive reaches the file system.
type scratch struct {
	held   int64 // bytes in memory
	file   *os.File
	size   int64
	remove func() error
}

// keep stores r. On an error it also returns what it had stored until then.
func (s *scratch) keep(r io.Reader) (content, error) {
	var head bytes.Buffer
	n, err := head.ReadFrom(io.LimitReader(r, scratchMemory-s.held+1))
	if err != nil || s.held+n <= scratchMemory {
		s.held = min(s.held+n, scratchMemory)
		return inMemory(head.Bytes()), err
	}
	if s.file == nil {
		if s.file, s.remove, err = temporaryFile(); err != nil {
			return content{}, refusal{err}
		}
	}
	n, err = io.Copy(s.file, io.MultiReader(&head, r))
	kept := content{io.NewSectionReader(s.file, s.size, n), n}
	s.size += n
	if failure, ok := errors.AsType[*os.PathError](err); ok && failure.Path == s.file.Name() {
		err = refuse("cannot unpack it in %s: %w. Set TMPDIR to a folder with more room", os.TempDir(), failure.Err)
	}
	return kept, err
}

func (s *scratch) close() error {
	if s.file == nil {
		return nil
	}
	return s.remove()
}

// cause strips the operation and path from a file error, for a message that names them better.
func cause(err error) error {
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return failure.Err
	}
	if failure, ok := errors.AsType[*os.LinkError](err); ok {
		return failure.Err
	}
	return err
}
