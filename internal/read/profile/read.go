package profile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/lagwhy/lagwhy/internal/units"
)

// Limits on one profile. Real ones are a hundredth of this.
const (
	MaxBytes = 256 << 20 // once decompressed
	MaxCalls = 128 << 20 // frames summed over all its stacks
)

var (
	// ErrNotProfile is returned for input in none of the formats that Read knows.
	ErrNotProfile = errors.New("not a profile in pprof, debug=1 or folded format")
	// ErrTooLarge is returned for input past MaxBytes or MaxCalls.
	ErrTooLarge = errors.New("the profile is too large")

	errTooManyCalls = fmt.Errorf("%w: its stacks hold more than %s frames; take a shorter one", ErrTooLarge, units.Count(MaxCalls))
)

var gzipMagic = []byte{0x1f, 0x8b}

// Read reads one profile, compressed or not.
func Read(r io.Reader) (*Profile, error) {
	data, err := readAll(r)
	if err != nil {
		return nil, err
	}
	return readPprof(data)
}

// readAll decompresses r here, since the pprof library would do so without a limit.
func readAll(r io.Reader) ([]byte, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if head, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(head, gzipMagic) {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, damaged(err)
		}
		r = unzipped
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
