//go:build !linux

package socket

// New returns the cheapest Network that this system has.
func New() (Network, error) { return newPortable(), nil }
