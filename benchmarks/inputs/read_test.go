package main

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/dump"
	"github.com/lagwhy/lagwhy/internal/format/runtimelog"
)

// BenchmarkRead recognises and reads each input in this process, for -cpuprofile.
func BenchmarkRead(b *testing.B) {
	for _, in := range inputs {
		b.Run(in.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "input")
			if err := writeFile(path, func(w io.Writer) { in.write(w, 20) }); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				c, err := capture.Open([]string{path}, nil)
				if err != nil {
					b.Fatal(err)
				}
				part := c.Parts[0]
				b.SetBytes(part.Open().Size())
				if part.Kind == capture.Dump {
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
