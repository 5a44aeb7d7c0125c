package loadresult

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// letters returns a column's name without what people change in it: Response Time is responsetime.
func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func isHeyHeader(line []byte) bool {
	const longest = 1024
	names := letters(string(line[:min(len(line), longest)]))
	return bytes.ContainsAny(line, ",;\t") && strings.Contains(names, "responsetime") && strings.Contains(names, "dnsdialup")
}

// readHey reads hey -o csv, also as a spreadsheet saves it again.
func readHey(r io.Reader, comma rune) (*Result, error) {
	rows := newRows(r, comma)
	header, _ := rows.next(0)
	column := func(name string) int {
		return slices.IndexFunc(header, func(cell string) bool { return letters(cell) == name })
	}
	latencyColumn, statusColumn, offsetColumn := column("responsetime"), column("statuscode"), column("offset")
	if min(latencyColumn, statusColumn, offsetColumn) < 0 {
		return nil, errors.New("hey's results lack the response-time, status-code or offset column: use the file as a current hey writes it")
	}
	result, err := gather("hey", func() (sample, error) {
		row, err := rows.next(max(latencyColumn, statusColumn, offsetColumn) + 1)
		if err != nil {
			return sample{}, err
		}
		latency, latencyErr := seconds(row[latencyColumn])
		offset, offsetErr := seconds(row[offsetColumn])
		status, statusErr := whole(row[statusColumn], 16)
		if errors.Join(latencyErr, offsetErr, statusErr) != nil {
			return sample{}, rows.damaged("lacks a number for response-time, status-code or offset")
		}
		return sample{sent: time.Time{}.Add(offset), latency: latency, status: int(status)}, nil
	})
	if err != nil {
		return nil, err
	}
	result.Start = time.Time{}
	result.Warnings = append(result.Warnings, "hey's CSV leaves out the requests that got no reply, so errors and the slowest requests may be missing")
	return result, nil
}

// seconds reads a decimal point or a decimal comma: hey writes no thousands.
func seconds(cell string) (time.Duration, error) {
	value, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	if inRange := value >= 0 && value <= maxWindow.Seconds(); err == nil && !inRange {
		err = strconv.ErrRange
	}
	return time.Duration(value*float64(time.Second) + 0.5), err
}
