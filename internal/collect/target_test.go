package collect

import (
	"strings"
	"testing"
)

func TestTargetForms(t *testing.T) {
	for address, want := range map[string]string{
		"shop:6060":                 "http://shop:6060/debug/pprof/",
		":6060":                     "http://localhost:6060/debug/pprof/",
		" [::1]:6060/ ":             "http://[::1]:6060/debug/pprof/",
		"https://shop/admin":        "https://shop/admin/debug/pprof/",
		"shop:6060/debug/pprof":     "http://shop:6060/debug/pprof/",
		"shop/internal/pprof/trace": "http://shop/internal/pprof/",

		"http://shop/a/debug/pprof/profile?seconds=30#top": "http://shop/a/debug/pprof/",
	} {
		if got, err := indexURL(address); err != nil || got.String() != want {
			t.Errorf("%q: got %q, %v; want %q", address, got.String(), err, want)
		}
	}
}

func TestBadTargetsAreRefusedWithoutQuotingSecrets(t *testing.T) {
	for _, test := range []struct {
		address string
		access  Access
		want    string
	}{
		{"6060", Access{}, "bare number"},
		{"", Access{}, "not an HTTP address"},
		{"ftp://shop", Access{}, "not an HTTP address"},
		{"http://me:hunter2@shop:port", Access{}, "not an HTTP address"},
		{"shop", Access{Headers: []string{"Bearer hunter2"}}, "'Name: value'"},
		{"shop", Access{Headers: []string{"A: hunter2\r\nB: 1"}}, "'Name: value'"},
		{"shop", Access{CAFile: "target.go"}, "no certificate"},
		{"shop", Access{KeyFile: "key.pem"}, "--target-cert"},
	} {
		_, err := NewTarget(test.address, test.access)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q %+v: got %v, want %q", test.address, test.access, err, test.want)
		}
	}
}

func TestProgramName(t *testing.T) {
	for argument, want := range map[string]string{
		"/opt/my apps/shop": "shop", `C:\bin\shop.exe`: "shop", "shop: worker --key=a/b": "shop", "": "",
	} {
		if got := programName(argument); got != want {
			t.Errorf("%q: got %q, want %q", argument, got, want)
		}
	}
}

func TestMemoryLimit(t *testing.T) {
	for value, want := range map[string]int64{"100": 100, "100B": 100, "2KiB": 2048, "3GiB": 3 << 30, "off": 0, "1GB": 0, "9999999999TiB": 0} {
		if got := memoryLimit(value); got != want {
			t.Errorf("%q: got %d, want %d", value, got, want)
		}
	}
}
