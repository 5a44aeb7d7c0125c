package main

import (
	"bytes"
	"testing"

	"github.com/lagwhy/lagwhy/internal/capture"
	"github.com/lagwhy/lagwhy/internal/read/dump"
	"github.com/lagwhy/lagwhy/internal/read/runtimelog"
)

// BenchmarkRead recognises and reads each input in this process, for -cpuprofile.
func BenchmarkRead(b *testing.B) {
	for _, in := range inputs {
		b.Run(in.name, func(b *testing.B) {
			var text bytes.Buffer
			in.write(&text, 100)
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				c, err := capture.Open([]string{"-"}, bytes.NewReader(text.Bytes()))
				if err != nil {
					b.Fatal(err)
				}
				if part := c.Parts[0]; part.Kind == capture.Dump {
					_, err = dump.Read(part.Open())
				} else {
					_, err = runtimelog.Read(part.Open())
				}
				if err != nil || c.Close() != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
