package profile

import (
	"bytes"
	"encoding/binary"
	"io"
)

// Describe returns a profile's kind, time and mappings as Read would. It may
// leave out the samples, which are nearly all the work, and so miss damage in them.
func Describe(r io.Reader) (*Profile, error) {
	data, err := readAll(r)
	if err != nil {
		return nil, err
	}
	if isBinary(data) {
		// Only their stacks tell block from mutex profiles.
		if p, err := readPprof(withoutSamples(data)); err == nil && p.Kind != Block {
			return p, nil
		}
	}
	return Read(bytes.NewReader(data))
}

// withoutSamples returns the other fields of a profile.proto message, or nil if data is not one.
func withoutSamples(data []byte) (kept []byte) {
	const (
		varint, lengthDelimited    = 0, 2
		sample, location, function = 2, 4, 5
	)
	for len(data) > 0 {
		tag, tagSize := binary.Uvarint(data)
		value, valueSize := binary.Uvarint(data[max(tagSize, 0):])
		size := tagSize + valueSize
		switch wire := tag & 7; {
		case tagSize <= 0 || valueSize <= 0:
			return nil
		case wire == lengthDelimited && value <= uint64(len(data)-size):
			size += int(value)
		case wire != varint:
			return nil
		}
		if field := tag >> 3; field != sample && field != location && field != function {
			kept = append(kept, data[:size]...)
		}
		data = data[size:]
	}
	return kept
}
