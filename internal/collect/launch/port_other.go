//go:build !linux

package launch

// hasPort cannot tell here. To wait for a service costs less than to cut a batch program's output.
func hasPort(int) bool { return false }
