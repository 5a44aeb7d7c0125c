// Package loadresult is what a run of load measured: its figures, how they are
// recorded and merged, and their files. It reads lagwhy's own, vegeta's in its
// three encodings, and hey's CSV.
package loadresult

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headSize is as much of a file as it takes to recognise it.
const headSize = 4096

var formats = []struct {
	head *regexp.Regexp
	read func(io.Reader) (*Result, error)
}{
	{regexp.MustCompile(`^\s*\{\s*"lagwhy_load"\s*:`), readOwn},
	{regexp.MustCompile(`(?s)^.{4,12}\x06Result.{4,12}\x06Attack.{2,8}\x03Seq`), readVegetaGob},
	{regexp.MustCompile(`^\s*\{\s*"attack"\s*:\s*"(\\.|[^"\\])*"\s*,\s*"seq"\s*:`), readVegetaJSON},
	{regexp.MustCompile(`^\s*"?\d{19}"?,"?\d{1,3}"?,"?\d+"?,"?\d+"?,"?\d+"?,`), readVegetaCSV},
	{regexp.MustCompile(`(?i)^\s*"?response-time"?[,;\t] ?"?DNS\+dialup`), readHey},
}

// Recognise reports whether a file that starts with head holds the results of load.
func Recognise(head []byte) bool {
	text, _ := io.ReadAll(decode(bytes.NewReader(head[:min(len(head), headSize)]))) // what was decoded is enough
	return readerFor(text) != nil
}

func readerFor(head []byte) func(io.Reader) (*Result, error) {
	for _, format := range formats {
		if format.head.Match(head) {
			return format.read
		}
	}
	return nil
}

func decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))
}

// Read reads results in any of the formats. Another tool's file that ends
// early gives what came before, with a warning.
func Read(r io.Reader) (*Result, error) {
	buffered := bufio.NewReaderSize(decode(r), 64<<10)
	head, err := buffered.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	read := readerFor(head)
	if read == nil {
		return nil, errors.New("not the results of lagwhy load, vegeta attack or hey -o csv")
	}
	return read(buffered)
}

const (
	maxOwnSize = 256 << 20
	maxWindow  = 366 * 24 * time.Hour
)

func readOwn(r io.Reader) (*Result, error) {
	result := new(Result)
	err := json.NewDecoder(io.LimitReader(r, maxOwnSize)).Decode(result)
	if result.Format > Format {
		return nil, fmt.Errorf("these load results are in format %d, and this lagwhy reads up to %d: upgrade it", result.Format, Format)
	}
	if err == nil && !plausible(result) {
		err = errors.New("their figures are out of range")
	}
	if err != nil {
		return nil, fmt.Errorf("the load results are damaged (%w): copy the file again, or repeat the run", err)
	}
	return result, nil
}

func plausible(r *Result) bool {
	series := r.Series
	return r.Duration >= 0 && r.Duration <= maxWindow && r.Errors >= 0 && r.Errors <= r.Requests &&
		r.Offered >= 0 && r.Offered < 1e12 && len(series.Points) <= 1000 &&
		(len(series.Points) == 0 || series.Step >= time.Second) && series.Step >= 0 && series.Step <= maxWindow/100
}
