package collect

import (
	"fmt"
	"net/url"
)

// BinaryAt returns the path of the program that listens at a URL's address on this machine, or "".
func BinaryAt(u *url.URL) string {
	if owners := (&Target{index: *u}).owners(); len(owners) > 0 {
		return fmt.Sprintf("/proc/%d/exe", owners[0].PID)
	}
	return ""
}
