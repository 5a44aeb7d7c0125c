//go:build !linux

package probe

import "context"

// Run needs Linux.
func (*Plan) Run(context.Context, Options) (*Result, error) { return nil, errNeedsLinux }
