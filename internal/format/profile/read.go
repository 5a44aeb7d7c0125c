package profile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// ErrNotProfile is returned for input in none of the formats that Read knows.
var ErrNotProfile = errors.New("not a profile in pprof, debug=1, perf script or folded format")

var gzipMagic = []byte{0x1f, 0x8b}

// headSize is enough of a file's start to tell binary from text.
const headSize = 256

// Read reads one profile in any of the formats, compressed or not.
func Read(r io.Reader) (*Profile, error) {
	data, err := readAll(r)
	if err != nil {
		return nil, err
	}
	if !isBinary(data) {
		if p, err := readText(data); !errors.Is(err, ErrNotProfile) {
			return p, err
		}
	}
	return readPprof(data)
}

// IsPprof reports whether r starts like a profile in pprof's binary format, compressed or not.
func IsPprof(r io.Reader) bool {
	r, err := decompress(r)
	if err != nil {
		return false
	}
	head := make([]byte, headSize)
	n, _ := io.ReadFull(r, head)
	// Go starts with the time or the period's type, and the pprof library with a sample type.
	return isBinary(head[:n]) && bytes.IndexByte([]byte{9 << 3, 11<<3 | 2, 1<<3 | 2}, head[0]) >= 0 && !bytes.Contains(head[:n], make([]byte, 16))
}

// isBinary looks for the tags of the first two fields, which every protocol buffer profile has near its start.
func isBinary(data []byte) bool {
	utf16 := bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
	return !utf16 && bytes.ContainsAny(data[:min(len(data), headSize)], "\x00\x01\x02\x08\x10")
}

// decompress is done here, since the pprof library would do it without a limit.
func decompress(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if head, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(head, gzipMagic) {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

func readAll(r io.Reader) ([]byte, error) {
	r, err := decompress(r)
	if err != nil {
		return nil, damaged(err)
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	switch {
	case err != nil:
		return nil, damaged(err)
	case len(data) == 0:
		return nil, errors.New("the profile is empty: a request that is cancelled, or a program that exits early, writes nothing; take it again")
	case len(data) > MaxBytes:
		return nil, fmt.Errorf("%w: over %s uncompressed; take a shorter one", ErrTooLarge, units.Bytes(MaxBytes))
	case bytes.HasPrefix(data, gzipMagic):
		return nil, errors.New("the profile is compressed twice: run gunzip on it once")
	}
	return data, nil
}

func damaged(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the profile is cut short: copy or take it again")
	}
	return fmt.Errorf("the profile is damaged (%w): copy or take it again", err)
}
