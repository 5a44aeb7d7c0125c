package loadresult

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Shares say which parts a result has of a load that several pods made together. The zero value is for any other load.
type Shares struct {
	Have []int `json:"have"` // indexes, in order
	Of   int   `json:"of"`
}

// Missing says how many of the parts are not there, or returns "" if all are.
func (s Shares) Missing() string {
	if len(s.Have) >= s.Of {
		return ""
	}
	return fmt.Sprintf("the load has the results of %d of its %d pods: give the logs of all, once they have ended", len(s.Have), s.Of)
}

// mergeShares fills in merged's shares, and warns of those that are still missing.
func mergeShares(merged *Result, results []*Result) {
	for _, r := range results {
		merged.Shares.Have, merged.Shares.Of = append(merged.Shares.Have, r.Shares.Have...), max(merged.Shares.Of, r.Shares.Of)
		merged.Warnings = slices.DeleteFunc(merged.Warnings, func(warning string) bool { return warning == r.Shares.Missing() })
	}
	slices.Sort(merged.Shares.Have)
	merged.Shares.Have = slices.Compact(merged.Shares.Have)
	merged.warnOfShares()
}

func (r *Result) warnOfShares() {
	if missing := r.Shares.Missing(); missing != "" && !slices.Contains(r.Warnings, missing) {
		r.Warnings = append(r.Warnings, missing)
	}
}

// sameShare reports whether two results are one pod's, as when its log is given twice.
func sameShare(a, b *Result) bool {
	return a.Shares.Of > 0 && a.Start.Equal(b.Start) && slices.Equal(a.Shares.Have, b.Shares.Have)
}

// ownLine is how Encode begins. In a log, a pod's name or a time may stand before it.
var ownLine = []byte(`{"lagwhy_load":`)

// readLog merges the results among a text's lines.
func readLog(r io.Reader) (*Result, error) {
	var results []*Result
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxOwnSize)
	for lines.Scan() {
		if start := bytes.Index(lines.Bytes(), ownLine); start >= 0 {
			result, err := readOwn(bytes.NewReader(lines.Bytes()[start:]))
			if err != nil {
				return nil, err
			}
			// Merging as they come keeps a long log from being held whole.
			if results = append(results, result); len(results) == 2*MaxShares {
				results = []*Result{Merge(results...)}
			}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(results) == 0 {
		return nil, errors.New("it holds no load results")
	}
	merged := Merge(results...)
	merged.warnOfShares()
	return merged, nil
}

// MaxShares is the most pods of one load.
const MaxShares = 500
