package capture

import (
	"errors"
	"fmt"
	"io"
)

// The limits of one Open. docs/inputs.md states them.
const (
	maxBytes    = 64 << 30 // one file, and all that is unpacked
	maxFiles    = 20_000
	maxNesting  = 8 // archives within archives
	maxManifest = 16 << 20

	// Archives may unpack to freeExpansion, and beyond that to maxExpansion
	// times the size of the input. Deflate can reach 1,032.
	freeExpansion = 256 << 20
	maxExpansion  = 500
)

var (
	errTooLarge  = refuse("is larger than the limit of %d GiB. Cut out the part that matters", maxBytes>>30)
	errTooMany   = refuse("takes the input past the limit of %d files. Name the files that matter", maxFiles)
	errTooDeep   = refuse("is nested in archives past the limit of %d levels. Unpack it first", maxNesting)
	errExpansion = refuse("unpacks to more than %d times its size, which is the limit. If it is real evidence, unpack it first", maxExpansion)
)

// A refusal ends an Open whatever else is usable.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// A budget is what an Open has used of its limits.
type budget struct {
	counted  int   // files
	given    int64 // bytes in the user's own files
	unpacked int64
}

// count takes one file from the budget.
func (b *budget) count() error {
	if b.counted++; b.counted > maxFiles {
		return errTooMany
	}
	return nil
}

// spend takes n unpacked bytes from the budget.
func (b *budget) spend(n int64) error {
	b.unpacked += n
	switch {
	case b.unpacked > maxBytes:
		return errTooLarge
	case b.unpacked > freeExpansion && b.unpacked/maxExpansion > b.given:
		return errExpansion
	}
	return nil
}

// metered is a reader that fails as soon as the budget is spent.
type metered struct {
	r      io.Reader
	budget *budget
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	if over := m.budget.spend(int64(n)); over != nil {
		return n, over
	}
	return n, err
}
