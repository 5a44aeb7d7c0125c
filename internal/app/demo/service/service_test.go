package service

import "testing"

func TestLoopback(t *testing.T) {
	for addr, want := range map[string]string{
		":80": "127.0.0.1:80", "localhost:80": "127.0.0.1:80", "[::1]:80": "[::1]:80",
		"0.0.0.0:80": "", "[::]:80": "", "192.0.2.1:80": "", "shop.example:80": "", "80": "",
	} {
		if got, err := Loopback(addr); got != want || (err == nil) != (want != "") {
			t.Errorf("Loopback(%q) = %q, %v; want %q", addr, got, err, want)
		}
	}
}
