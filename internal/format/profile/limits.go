package profile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// Limits on one profile. Real ones are a hundredth of this. docs/inputs.md states them.
const (
	MaxBytes = 256 << 20 // once decompressed
	// MaxMemory bounds an estimate, made before it is spent, of what reading takes. A sample of two bytes takes a hundred times that.
	MaxMemory = 1 << 30

	maxLegacyBytes = 32 << 20 // the library's old formats cannot be sized up beforehand
)

// The bytes that reading takes for each, in the pprof library and here, rounded up.
const (
	sampleCost = 256
	labelCost  = 1000 // each sample with labels gets maps of its own
	frameCost  = 200  // also a function, a mapping or a sample type
	callCost   = 24   // a frame in a stack, or a value
	stringCost = 48
)

// ErrTooLarge is returned for input past a limit.
var ErrTooLarge = errors.New("the profile is too large")

var errTooCostly = fmt.Errorf("%w: its samples and frames would take over %d GiB of memory; take a shorter one", ErrTooLarge, MaxMemory>>30)

// checkSize refuses a profile that has grown to so many samples, distinct frames, and frames in all its stacks.
func checkSize(samples, frames, calls int) error {
	if int64(samples)*sampleCost+int64(frames)*frameCost+int64(calls)*callCost > MaxMemory {
		return errTooCostly
	}
	return nil
}

// The fields of profile.proto's messages.
const (
	sampleField, locationField, functionField, stringField = 2, 4, 5, 6
	labelField                                             = 3 // of a sample
	lineField                                              = 4 // of a location
)

// checkCost refuses data that the pprof library could not parse within MaxMemory.
func checkCost(data []byte) error {
	var cost int64
	whole := eachField(data, func(number uint64, _, message []byte) {
		switch number {
		case sampleField:
			cost += sampleCost
			eachField(message, func(number uint64, _, packed []byte) {
				if number == labelField {
					cost += labelCost
				} else {
					cost += callCost * max(countNumbers(packed), 1)
				}
			})
		case locationField:
			cost += frameCost
			eachField(message, func(number uint64, _, _ []byte) {
				if number == lineField {
					cost += frameCost
				}
			})
		case stringField:
			cost += stringCost + int64(len(message))
		default:
			cost += frameCost + callCost*countNumbers(message)
		}
	})
	switch {
	case cost > MaxMemory:
		return errTooCostly
	case !whole && len(data) > maxLegacyBytes:
		return fmt.Errorf("%w (it is damaged, or in a legacy format and over %s)", ErrNotProfile, units.Bytes(maxLegacyBytes))
	}
	return nil
}

func countNumbers(packed []byte) (n int64) {
	for _, b := range packed {
		n += int64(^b >> 7)
	}
	return n
}

// eachField visits the fields of a protocol buffer, each whole and as the bytes
// that it holds if it has a length. It reports whether data is nothing else.
func eachField(data []byte, visit func(number uint64, field, content []byte)) bool {
	const varint, fixed64, lengthDelimited, fixed32 = 0, 1, 2, 5
	for len(data) > 0 {
		tag, start := binary.Uvarint(data)
		if start <= 0 {
			return false
		}
		value, size := binary.Uvarint(data[start:])
		var length int
		switch wire := tag & 7; {
		case wire == fixed64:
			size = 8
		case wire == fixed32:
			size = 4
		case size > 0 && wire == lengthDelimited && value <= uint64(len(data)):
			length = int(value)
		case size <= 0 || wire != varint:
			return false
		}
		end := start + size + length
		if end > len(data) {
			return false
		}
		visit(tag>>3, data[:end], data[end-length:end])
		data = data[end:]
	}
	return true
}
