package collect

import (
	"context"
	"net/http"
	"time"
)

const (
	// graceLimit bounds all that is still fetched after Ctrl-C.
	graceLimit = 3 * time.Second
	// silenceLimit takes its place for a target that answers nothing, and so has nothing to save.
	silenceLimit = 700 * time.Millisecond
)

// Grace calls abandon once the last evidence after Ctrl-C is no longer worth waiting for.
func (t *Target) Grace(abandon func()) {
	time.AfterFunc(graceLimit, abandon)
	if t.isSilent(silenceLimit) {
		abandon()
	}
}

// isSilent reports whether the cheapest request gets no reply of any kind within limit.
func (t *Target) isSilent(limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	_, _, err := t.fetch(ctx, http.MethodGet, "cmdline")
	return failedAs(err, broken)
}
