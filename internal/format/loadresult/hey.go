package loadresult

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// readHey reads hey -o csv, also as a spreadsheet saves it again.
func readHey(r io.Reader) (*Result, error) {
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(headSize)
	rows := newRows(buffered, ',')
	for _, comma := range ",;\t" {
		if header, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n")); bytes.ContainsRune(header, comma) {
			rows.Comma = comma
			break
		}
	}
	header, _ := rows.next(0)
	column := func(name string) int {
		return slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(cell, name) })
	}
	statusColumn, offsetColumn := column("status-code"), column("offset")
	if statusColumn < 0 || offsetColumn < 0 {
		return nil, errors.New("hey's results lack the status-code or the offset column: use the file as a current hey writes it")
	}
	result, err := gather("hey", func() (sample, error) {
		row, err := rows.next(max(statusColumn, offsetColumn) + 1)
		if err != nil {
			return sample{}, err
		}
		latency, latencyErr := seconds(row[0])
		offset, offsetErr := seconds(row[offsetColumn])
		status, statusErr := strconv.Atoi(row[statusColumn])
		if errors.Join(latencyErr, offsetErr, statusErr) != nil {
			return sample{}, rows.damaged("lacks a number for response-time, status-code or offset")
		}
		return sample{sent: time.Time{}.Add(offset), latency: latency, status: status}, nil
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
