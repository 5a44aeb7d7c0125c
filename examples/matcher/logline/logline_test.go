package logline

import (
	"bytes"
	"testing"
)

const errorLine = `level=error time=2026-03-04T09:15:00Z service=checkout order=order-1042 message="the bank did not answer in time"`

var hit = Hit{File: "checkout.log", Line: 48213, Column: 310}

func TestResults(t *testing.T) {
	if !IsOrder("order-1042") || IsOrder("order-") {
		t.Error("IsOrder must accept order-1042 and refuse order-")
	}
	if !IsError([]byte(errorLine)) || IsError([]byte("level=info")) {
		t.Error("IsError must accept level=error and refuse level=info")
	}
	var out bytes.Buffer
	WriteHit(&out, hit)
	if got, want := out.String(), "checkout.log:48213:310\n"; got != want {
		t.Errorf("WriteHit wrote %q, want %q", got, want)
	}
}

func BenchmarkIsOrder(b *testing.B) {
	for b.Loop() {
		IsOrder("order-1042")
	}
}

func BenchmarkWriteHit(b *testing.B) {
	var out bytes.Buffer
	for b.Loop() {
		out.Reset()
		WriteHit(&out, hit)
	}
}

func BenchmarkIsError(b *testing.B) {
	line := []byte(errorLine)
	for b.Loop() {
		IsError(line)
	}
}
