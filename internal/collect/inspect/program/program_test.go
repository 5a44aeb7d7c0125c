package program

import (
	"debug/elf"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func TestOpensABinaryWhoseEmptySegmentComesFirst(t *testing.T) {
	collecttest.NeedLinux(t)
	data, err := os.ReadFile(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	// Its first header, which describes the headers, becomes the TLS segment as patchelf places it.
	first := data[le.Uint64(data[32:]):][:56]
	clear(first)
	le.PutUint32(first, uint32(elf.PT_TLS))
	if p, err := Open(data, 1<<30); err != nil || p.Build.GoVersion != runtime.Version() {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestPieces(t *testing.T) {
	// A slice whose pointer is 200 bytes into the frame, whose length is in a register, and whose capacity is at the frame's base.
	got := pieces([]byte{0x91, 0xb8, 0x7e, 0x93, 8, 0x53, 0x93, 8, 0x9c, 0x93, 8}, 24)
	if want := []Piece{{0, 8, -200}, {16, 8, 0}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
