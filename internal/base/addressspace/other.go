//go:build !linux

package addressspace

func limit() (int64, bool) { return 0, false }

func used() int64 { return 0 }
