package loadresult

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// A vegetaRecord is the fields of vegeta's result that matter here. Gob matches them by name.
type vegetaRecord struct {
	Code      uint16
	Timestamp time.Time
	Latency   time.Duration
	BytesIn   uint64 `json:"bytes_in"`
	Error     string
	Method    string
	URL       string
}

// vegetaCauses maps the words of Go's errors to causes. The errors themselves quote URLs, tokens and all.
var vegetaCauses = []struct {
	words string
	cause Cause
}{
	{"too many open files", NoDescriptors},
	{"assign requested address", NoPorts},
	{"address already in use", NoPorts},
	{"refused", Refused},
	{"connection reset", Reset},
	{"broken pipe", Reset},
	{"timeout", Timeout},
	{"deadline exceeded", Timeout},
	{"unexpected eof", CutShort},
	{"eof", Closed},
	{"closed idle connection", Closed},
	{"malformed http", Malformed},
	{"tls:", TLS},
	{"redirects", Redirects},
	{"no such host", Unreachable},
	{"unreachable", Unreachable},
	{"no route", Unreachable},
}

func vegetaCause(message string) Cause {
	if _, afterURL, quoted := strings.Cut(message, `": `); quoted {
		message = afterURL
	}
	message = strings.ToLower(message)
	for _, known := range vegetaCauses {
		if strings.Contains(message, known.words) {
			return known.cause
		}
	}
	return Other
}

func gatherVegeta(next func(*vegetaRecord) error) (*Result, error) {
	var method, address, name string // of the record before, which is usually the same
	return gather("vegeta", func() (sample, error) {
		var record vegetaRecord
		if err := next(&record); err != nil {
			return sample{}, err
		}
		if year := record.Timestamp.Year(); year < 1970 || year > 2262 {
			return sample{}, fmt.Errorf("%w: it has no time", errSkip)
		}
		if record.Method = strings.ToUpper(strings.TrimSpace(record.Method)); record.Method != method || record.URL != address {
			method, address, name = record.Method, record.URL, ""
			if u, err := url.Parse(address); err == nil && httpguts.ValidHeaderFieldName(method) && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" {
				name = TargetName(method, u)
			}
		}
		s := sample{sent: record.Timestamp, latency: record.Latency, status: int(record.Code), bytes: int64(record.BytesIn), target: name}
		if record.Code == 0 {
			s.failure = vegetaCause(record.Error)
		}
		return s, nil
	})
}

func readVegetaGob(r io.Reader) (*Result, error) {
	decoder := gob.NewDecoder(r)
	return gatherVegeta(func(record *vegetaRecord) error { return decoder.Decode(record) })
}

// maxRecord bounds a result in JSON, which holds a reply's whole body.
const maxRecord = 256 << 20

func readVegetaJSON(r io.Reader) (*Result, error) {
	var place objects
	records := bufio.NewScanner(&newlines{Reader: r})
	records.Buffer(nil, maxRecord)
	records.Split(place.split)
	return gatherVegeta(func(record *vegetaRecord) error {
		for records.Scan() {
			if json.Unmarshal(records.Bytes(), record) == nil {
				return nil
			} else if !isComment(records.Text()) {
				return fmt.Errorf("%w: line %d is not one whole JSON result", errSkip, place.line)
			}
		}
		return cmp.Or(records.Err(), io.EOF)
	})
}

// The columns of vegeta's CSV. Old releases stop before the method.
const (
	columnTime, columnCode, columnLatency = 0, 1, 2
	columnBytesIn, columnError            = 4, 5
	columnSeq, columnMethod, columnURL    = 8, 9, 10
)

func readVegetaCSV(r io.Reader, comma rune) (*Result, error) {
	rows := newRows(r, comma)
	return gatherVegeta(func(record *vegetaRecord) error {
		row, err := rows.next(columnSeq + 1)
		if err != nil {
			return err
		}
		nanoseconds, timeErr := whole(row[columnTime], 63)
		code, codeErr := whole(row[columnCode], 16)
		latency, latencyErr := whole(row[columnLatency], 63)
		bytesIn, bytesErr := whole(row[columnBytesIn], 63)
		if timeErr != nil && vegetaRow.MatchString(strings.Join(row, ";")) {
			return rows.damaged("has a time that a spreadsheet has rounded")
		}
		if errors.Join(timeErr, codeErr, latencyErr, bytesErr) != nil {
			return rows.damaged("does not start with five whole numbers")
		}
		*record = vegetaRecord{Code: uint16(code), Timestamp: time.Unix(0, int64(nanoseconds)), Latency: time.Duration(latency), BytesIn: bytesIn, Error: row[columnError]}
		if len(row) > columnURL {
			record.Method, record.URL = row[columnMethod], row[columnURL]
		}
		return nil
	})
}

// whole reads a whole number of so many bits, also as a data frame writes one.
func whole(cell string, bits int) (uint64, error) {
	return strconv.ParseUint(strings.TrimSuffix(cell, ".0"), 10, bits)
}

// rows reads CSV.
type rows struct{ *csv.Reader }

func newRows(r io.Reader, comma rune) rows {
	reader := csv.NewReader(&newlines{Reader: r})
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = comma, -1, true
	reader.TrimLeadingSpace = comma != '\t'
	return rows{reader}
}

// next returns the next row that is not empty. It must have at least the given columns.
func (r rows) next(columns int) ([]string, error) {
	for {
		row, err := r.Read()
		if syntax := new(csv.ParseError); errors.As(err, &syntax) {
			return nil, fmt.Errorf("%w: line %d is not CSV", errSkip, syntax.StartLine)
		} else if err != nil {
			return nil, err
		}
		empty := true
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
			empty = empty && row[i] == ""
		}
		empty = empty || isComment(row[0])
		if !empty && len(row) < columns {
			return nil, r.damaged("has too few columns")
		} else if !empty {
			return row, nil
		}
	}
}

func (r rows) damaged(how string) error {
	line, _ := r.FieldPos(0)
	return fmt.Errorf("%w: line %d %s", errSkip, line, how)
}
