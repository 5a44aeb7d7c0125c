package exectrace

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

// HeaderSize is the length of the header that starts every trace.
const HeaderSize = 16

// A format is the minor number in a trace's header. It names the layout, which
// several releases may share.
type format int

const (
	firstStreamed format = 22 // generations, and batches by thread
	firstClocked  format = 25 // a wall-clock snapshot in each generation
	firstMarked   format = 26 // a mark at the end of each generation
)

func (f format) String() string { return "1." + strconv.Itoa(int(f)) }

// decoded reports whether the package's own decoder knows the format.
func (f format) decoded() bool { return f == 22 || f == 23 || f == 25 || f == 26 }

var headerPattern = regexp.MustCompile(`^go 1\.(\d{1,3}) trace\x00+$`)

func readHeader(r io.Reader) (format, []byte, error) {
	header := make([]byte, HeaderSize)
	_, err := io.ReadFull(r, header)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, nil, err
	}
	match := headerPattern.FindSubmatch(header)
	if err != nil || match == nil {
		return 0, nil, errors.New("not a Go execution trace: record one from /debug/pprof/trace or with runtime/trace")
	}
	minor, err := strconv.Atoi(string(match[1]))
	return format(minor), header, err
}

// A FormatError reports a trace in a format that cannot be read.
type FormatError struct {
	Format string
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("the trace is in format %s, and this lagwhy reads formats 1.11, 1.19, 1.21, 1.22, 1.23, 1.25 "+
		"and 1.26 (Go 1.11 to 1.27): use a lagwhy built for the Go release that wrote it", e.Format)
}
