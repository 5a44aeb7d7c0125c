package profile

import (
	"bytes"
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
	whole := eachField(data, func(number uint64, field, _ []byte) {
		if number != sampleField && number != locationField && number != functionField {
			kept = append(kept, field...)
		}
	})
	if !whole {
		return nil
	}
	return kept
}
