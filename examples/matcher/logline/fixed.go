//go:build fixed

package logline

import (
	"bytes"
	"regexp"
	"strconv"
)

var order = regexp.MustCompile(orderPattern)

// IsOrder reports whether word names an order.
func IsOrder(word string) bool {
	return order.MatchString(word)
}

// WriteHit writes a line of the form FILE:LINE:COLUMN.
func WriteHit(out *bytes.Buffer, hit Hit) {
	line := append(out.AvailableBuffer(), hit.File...)
	line = strconv.AppendInt(append(line, ':'), int64(hit.Line), 10)
	line = strconv.AppendInt(append(line, ':'), int64(hit.Column), 10)
	out.Write(append(line, '\n'))
}

// IsError reports whether line was logged at the error level.
func IsError(line []byte) bool {
	return bytes.Contains(line, []byte("level=error"))
}
