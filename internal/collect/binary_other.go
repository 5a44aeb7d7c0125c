//go:build !linux

package collect

import "net/url"

// BinaryAt returns the path of the program that listens at a URL's address on this machine. It needs Linux.
func BinaryAt(*url.URL) string { return "" }
