//go:build !linux

package launch

import "context"

// isIdle is asked only to choose when to inspect, which needs Linux.
func isIdle(context.Context, int) bool { return false }
