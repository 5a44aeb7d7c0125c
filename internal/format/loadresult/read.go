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
const headSize = 64 << 10

var (
	vegetaGobStart = regexp.MustCompile(`(?s)^.{4,12}\x06Result.{4,12}\x06Attack.{2,8}\x03Seq`)
	// A time in nanoseconds, a status and three more numbers. A spreadsheet may have rounded the time.
	vegetaRow = regexp.MustCompile(`^\s*"?(?:\d{19}(?:\.0)?|1[.,]\d+[eE]\+?18)"? *([,;\t]) *"?\d{1,3}(?:\.0)?"?(?: *[,;\t] *"?[\d.eE+]+"?){3} *[,;\t]`)
)

// A format reads results that start so many bytes into a file.
type format struct {
	start int
	read  func(io.Reader) (*Result, error)
}

// Recognise reports whether a file that starts with head holds the results of load.
func Recognise(head []byte) bool {
	text, _ := io.ReadAll(decode(bytes.NewReader(head[:min(len(head), headSize)]))) // what was decoded is enough
	return formatOf(text).read != nil
}

// formatOf looks past the few lines that a title, a comment or a Markdown fence takes.
func formatOf(head []byte) format {
	const mostLines = 16
	if vegetaGobStart.Match(head) {
		return format{0, readVegetaGob}
	}
	if at := bytes.Index(head, ownLine); at >= 0 && bytes.IndexByte(head[:at], 0) < 0 {
		return format{0, readLog}
	}
	start := 0
	for range mostLines {
		rest := head[start:]
		line := rest
		if end := bytes.IndexAny(rest, "\r\n"); end >= 0 {
			line = rest[:end]
		}
		// JSON that has been through jq or another program has its keys in any order, and a body may fill the head.
		switch keys := firstKeys(rest); {
		case keys["lagwhy_load"]:
			return format{start, readOwn}
		case keys["attack"] && (keys["seq"] || keys["body"]), keys["seq"] && keys["latency"] && keys["code"]:
			return format{start, readVegetaJSON}
		case keys != nil:
			return format{}
		}
		if match := vegetaRow.FindSubmatch(line); match != nil {
			// From the top, since the rows before may be damaged ones.
			comma := rune(match[1][0])
			return format{0, func(r io.Reader) (*Result, error) { return readVegetaCSV(r, comma) }}
		}
		if isHeyHeader(line) {
			comma := rune(line[max(bytes.IndexAny(line, ",;\t"), 0)])
			return format{start, func(r io.Reader) (*Result, error) { return readHey(r, comma) }}
		}
		if start += len(line) + 1; start > len(head) {
			break
		}
	}
	return format{}
}

func decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))
}

// Read reads results in any of the formats. Another tool's file that ends
// early gives what came before, with a warning.
func Read(r io.Reader) (*Result, error) {
	buffered := bufio.NewReaderSize(decode(r), headSize)
	head, err := buffered.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	found := formatOf(head)
	if found.read == nil {
		return nil, errors.New("not the results of lagwhy load, vegeta attack or hey -o csv")
	}
	_, _ = buffered.Discard(found.start) // it has been peeked at
	return found.read(buffered)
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
