package image

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// A File is a file mapped into memory. Reading Data faults if the file shrinks meanwhile.
type File struct{ Data []byte }

// OpenFile maps the file at path. Its errors read on from the file's name.
func OpenFile(path string) (*File, error) {
	// Without O_NONBLOCK, opening a pipe would wait for its writer.
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot be opened: %w", errors.Unwrap(err))
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("is not an ordinary file")
	} else if info.Size() == 0 {
		return nil, errors.New("is empty")
	}
	data, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("cannot be mapped into memory: %w", err)
	}
	return &File{data}, nil
}

// Close unmaps the file.
func (f *File) Close() error { return unix.Munmap(f.Data) }
