package loadresult

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// A sample is one request as another tool recorded it.
type sample struct {
	sent    time.Time
	latency time.Duration
	status  int
	failure Cause
	bytes   int64
	target  string
}

// errSkip is wrapped by the error for a damaged record after which reading can go on.
var errSkip = errors.New("damaged record")

// gather folds the samples that next returns, up to io.EOF, into a result.
func gather(tool string, next func() (sample, error)) (*Result, error) {
	var recorder Recorder
	var origin time.Time // results come in the order in which they ended, so this is only near the start
	var first, last time.Duration
	var count, damaged int64
	var warnings []string
	var firstDamage error
	for {
		s, err := next()
		if count == 0 {
			origin = s.sent
		}
		sent := s.sent.Sub(origin)
		if err == nil && (s.latency < 0 || s.latency > maxWindow || sent.Abs() > maxWindow/4 || s.status < 0 || s.status > 999) {
			err = fmt.Errorf("%w: its figures are out of range", errSkip)
		}
		if errors.Is(err, errSkip) {
			if damaged++; damaged == 1 {
				firstDamage = err
			}
			continue
		} else if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			warnings = append(warnings, fmt.Sprintf("%s's results end early: only the first %s could be read", tool, units.Plural(count, "request")))
			break
		}
		count, first, last = count+1, min(first, sent), max(last, sent)
		recorder.Record(recorder.Row(s.target), sent, sent+s.latency, &Outcome{Status: HTTPStatus(s.status), Failure: s.failure, Bytes: s.bytes})
	}
	switch {
	case count == 0 && damaged > 0:
		return nil, fmt.Errorf("%s's results cannot be read (%w): use the file as %[1]s wrote it", tool, firstDamage)
	case count == 0:
		return nil, fmt.Errorf("%s's results hold no whole request: repeat the run", tool)
	case damaged > 0:
		warnings = append(warnings, fmt.Sprintf("left out %s of %s's results (first: %v)", units.Plural(damaged, "record"), tool, firstDamage))
	}
	window := last - first
	window += window / time.Duration(max(count-1, 1)) // the last request has its share of time too
	result := recorder.Finish(window)
	result.Tool, result.Mode, result.Start, result.Warnings = tool, ModeImported, origin.Add(first), warnings
	return result, nil
}
