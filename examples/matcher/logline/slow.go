//go:build !fixed

package logline

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

// IsOrder reports whether word names an order.
func IsOrder(word string) bool {
	return regexp.MustCompile(orderPattern).MatchString(word) // want repeated-setup
}

// WriteHit writes a line of the form FILE:LINE:COLUMN.
func WriteHit(out *bytes.Buffer, hit Hit) {
	fmt.Fprintf(out, "%s:%d:%d\n", hit.File, hit.Line, hit.Column) // want allocation
}

// IsError reports whether line was logged at the error level.
func IsError(line []byte) bool {
	return strings.Contains(string(line), "level=error") // want allocation
}
