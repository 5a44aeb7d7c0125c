package logtext

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// Mentions reports whether any of the words, which must need no escaping, may
// be in r's text. It unwraps nothing, so it rules out a large log several times
// faster than a Scanner. It misses a word only if a record's end splits it every time.
func Mentions(r io.Reader, words ...string) (bool, error) {
	needles := [][]byte{[]byte(`MESSAGE":[`)} // journald's arrays of numbers could spell anything
	for _, word := range words {
		needles = append(needles, []byte(word))
	}
	overlap := len(slices.MaxFunc(needles, func(a, b []byte) int { return len(a) - len(b) }))
	for in := decode(r); ; {
		window, err := in.Peek(bufferSize)
		if slices.ContainsFunc(needles, func(needle []byte) bool { return bytes.Contains(window, needle) }) {
			return true, nil
		}
		if errors.Is(err, io.EOF) {
			return false, nil
		}
		if err == nil {
			_, err = in.Discard(len(window) - overlap)
		}
		if err != nil {
			return false, err
		}
	}
}
