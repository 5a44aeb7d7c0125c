package exectrace

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

func eachStreamed(t *testing.T, test func(t *testing.T, data []byte)) {
	t.Run("fresh", func(t *testing.T) { test(t, tracetest.Record(t, "stream")) })
	t.Run("go1.22", func(t *testing.T) { test(t, tracetest.Shared(t, "go1.22/trace.out")) })
}

func TestSlicesAreTraces(t *testing.T) {
	eachStreamed(t, func(t *testing.T, data []byte) {
		extents, err := Index(tracetest.File(data))
		if err != nil {
			t.Fatal(err)
		}
		count := func(events []spelled, kind Kind) int {
			return len(slices.DeleteFunc(slices.Clone(events), func(e spelled) bool { return e.Kind != kind }))
		}
		blocks := 0
		for _, extent := range extents {
			part, err := io.ReadAll(Slice(tracetest.File(data), extent, extent))
			if err != nil {
				t.Fatal(err)
			}
			events := agree(t, part)
			if events[0].Time != extent.Start || extent.End <= extent.Start || count(events, Generation) != 1 {
				t.Errorf("%+v starts at %d", extent, events[0].Time)
			}
			blocks += count(events, GoBlock)
		}
		if whole, _ := readAll(t, data, false); blocks != count(whole, GoBlock) {
			t.Errorf("the parts have %d waits and the whole %d", blocks, count(whole, GoBlock))
		}
		if all, _ := io.ReadAll(Slice(tracetest.File(data), extents[0], extents[len(extents)-1])); !bytes.Equal(all, data) {
			t.Error("all the generations are not the whole file")
		}
	})
}

func TestReturnRepeatsEvents(t *testing.T) {
	eachStreamed(t, func(t *testing.T, data []byte) {
		want, _ := readAll(t, data, false)
		r, err := NewReader(tracetest.File(data))
		if err != nil {
			t.Fatal(err)
		}
		marks, read := map[int]*Mark{0: nil}, 0
		for i := 0; ; i++ {
			batch, err := r.Next()
			if err != nil {
				break
			}
			if read += len(batch); i%9 == 0 && r.Mark() != nil {
				marks[read] = r.Mark()
			}
		}
		if len(marks) < 3 {
			t.Fatalf("only %d marks", len(marks))
		}
		for from, mark := range marks {
			if err := r.Return(mark); err != nil {
				t.Fatal(err)
			}
			requireSame(t, spell(t, r), want[from:])
		}
	})
}

func TestSplitter(t *testing.T) {
	eachStreamed(t, func(t *testing.T, data []byte) {
		extents, err := Index(tracetest.File(data))
		if err != nil {
			t.Fatal(err)
		}
		for cut, end := range map[int]error{0: io.EOF, 5: io.ErrUnexpectedEOF} {
			source := bytes.NewReader(data[:len(data)-cut])
			s, err := NewSplitter(source)
			if err != nil || !bytes.Equal(s.Header(), data[:HeaderSize]) {
				t.Fatal(err)
			}
			for _, want := range extents[:len(extents)-min(cut, 1)] {
				chunk, err := s.Next()
				if err != nil || chunk.Extent != want || !bytes.Equal(chunk.Data, data[want.Offset:][:want.Size]) {
					t.Fatalf("got %+v, %v; want %+v", chunk.Extent, err, want)
				}
				ahead := source.Size() - int64(source.Len()) - want.Offset - want.Size
				if ahead > 0 && s.format >= firstMarked || ahead > 3 {
					t.Errorf("waited for %d bytes past the generation", ahead)
				}
			}
			if _, err := s.Next(); !errors.Is(err, end) {
				t.Errorf("ended with %v, want %v", err, end)
			}
		}
	})
}
