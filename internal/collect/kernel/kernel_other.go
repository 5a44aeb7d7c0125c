//go:build !linux

package kernel

import (
	"context"
	"errors"

	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// Profile needs Linux.
func Profile(context.Context, int) (*profile.Profile, error) {
	return nil, errors.New("--kernel needs Linux")
}
