package exectrace

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

// record encodes a kind and its numbers.
func record(kind byte, numbers ...uint64) []byte {
	b := []byte{kind}
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func batchOf(generation, thread, ticks uint64, records ...[]byte) []byte {
	body := slices.Concat(records...)
	return append(record(wireBatch, generation, thread, ticks, uint64(len(body))), body...)
}

// generationOf closes batches into a generation of format 1.26 whose ticks are nanoseconds.
func generationOf(number uint64, batches ...[]byte) []byte {
	return slices.Concat(
		batchOf(number, 0, number, record(wireSync), record(wireFrequency, 1e9), record(wireClock, 0, 0, 1e9, 0)),
		slices.Concat(batches...),
		batchOf(number, 0, number, record(wireStrings), record(wireString, 1, 4), []byte("main")),
		batchOf(number, 0, number, record(wireStacks), record(wireStack, 1, 1, 0x400, 1, 1, 7)),
		record(wireEndOfGeneration))
}

func traceOf(generations ...[]byte) []byte {
	return append([]byte("go 1.26 trace\x00\x00\x00"), slices.Concat(generations...)...)
}

// rarities has what a short real run seldom shows: a callback from C, ranges
// already under way, and a processor stolen across a generation's edge.
func rarities() []byte {
	return traceOf(
		generationOf(1,
			batchOf(1, 1, 10,
				record(wireProcStatus, 1, 0, procRunning), record(wireSweepActive, 1, 0),
				record(wireGoStatus, 1, 1, 1, 2), record(wireAssistActive, 1, 1), record(wireGCActive, 1, 5),
				record(wireSweepEnd, 1, 8, 8), record(wireAssistEnd, 1), record(wireGCEnd, 1, 6),
				record(wireGoStatusStack, 1, 9, 7, 3, 1), record(wireSyscallBegin, 100, 1, 1)),
			batchOf(1, 2, 5,
				record(wireGoCreateSyscall, 1, 2), record(wireProcStatus, 1, 1, procIdle), record(wireProcStart, 1, 1, 1),
				record(wireSyscallEndBlocked, 1), record(wireGoStart, 1, 2, 1), record(wireSyscallBegin, 1, 2, 1),
				record(wireGoDestroySyscall, 1), record(wireProcSteal, 1, 1, 3, 2)),
			batchOf(1, 0, 5, record(wireSamples), record(wireSample, 50, 1, 0, 1, 1), record(wireSample, 20, 1, 1<<64-1, 0, 1))),
		generationOf(2,
			batchOf(2, 1, 200, record(wireGoStatus, 1, 1, 1, 3), record(wireSyscallEndBlocked, 1)),
			batchOf(2, 2, 300, record(wireProcStatus, 1, 0, procAbandoned), record(wireProcSteal, 1, 0, 1, 1)),
			batchOf(2, 7, 400, record(wireGoStatus, 1, 9, 7, 3), record(wireSyscallEndBlocked, 1))))
}

func TestRareEvents(t *testing.T) {
	var clipped []Kind
	events := agree(t, rarities())
	for _, e := range events {
		if e.Clipped {
			clipped = append(clipped, e.Kind)
		}
	}
	if want := []Kind{SweepBegin, AssistBegin, GCBegin}; !slices.Equal(clipped, want) {
		t.Errorf("clipped ranges: got %v, want %v", clipped, want)
	}
	// The end of the system call, at 202, has to wait for the theft at 302.
	if e := events[len(events)-2]; e.Kind != SyscallEnd || e.State != Runnable || e.Time != 303 {
		t.Errorf("got %+v", e)
	}
}

// These events are made up because, with GODEBUG=traceallocfree=1, the runtime
// now and then writes a trace that no reader accepts.
func TestAllocationEventsAreSkipped(t *testing.T) {
	var records [][]byte
	for i, count := range []int{3, 3, 1, 2, 2, 1, 2, 2, 1} {
		records = append(records, record(byte(wireAllocations+i), slices.Repeat([]uint64{300}, 1+count)...), record(wireHeapAlloc, 1, 7))
	}
	experiment := append([]byte{wireExperimentBatch}, batchOf(1, 1, 5, []byte("opaque"))...)
	events := agree(t, traceOf(generationOf(1, experiment,
		batchOf(1, 1, 10, record(wireProcStatus, 1, 0, procRunning), slices.Concat(records...)))))
	if len(events) != 2+9 {
		t.Errorf("got %+v", events)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ data, want string }{
		{"", "not a Go execution trace"},
		{"<!doctype html><html>", "not a Go execution trace"},
		{"go 1.99 trace\x00\x00\x00\x01", "format 1.99, and this lagwhy reads formats 1.11"},
		{"go 1.26 trace\x00\x00\x00", "no events"},
		{"go 1.26 trace\x00\x00\x00\x01\x01", "before its first generation"},
		{"go 1.26 trace\x00\x00\x00hello", "damaged"},
		{"go 1.21 trace\x00\x00\x00\x41\x00\x01", "can only be read whole"},
	} {
		if _, err := NewReader(tracetest.File([]byte(c.data))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.data, err, c.want)
		}
	}
}

func TestCutShortKeepsWholeGenerations(t *testing.T) {
	for _, name := range []string{"go1.22/trace.out", "go1.23/trace.out", "go1.25/trace.out", "go1.26/trace.out"} {
		t.Run(name, func(t *testing.T) {
			data := tracetest.Shared(t, name)
			extents, err := Index(tracetest.File(data))
			if err != nil || len(extents) != 3 {
				t.Fatal(extents, err)
			}
			last := extents[2]
			want, _ := readAll(t, data[:last.Offset], false)
			var l layout
			if err := l.scan(&window{file: tracetest.File(data)}, 25, last.Offset); err != nil {
				t.Fatal(err)
			}
			betweenBatches := l.batches[1].offset + int64(l.batches[1].size)
			for _, size := range []int64{last.Offset + 1, last.Offset + 9, betweenBatches, last.Offset + last.Size/2, int64(len(data)) - 2} {
				got, warnings := readAll(t, data[:size], false)
				requireSame(t, got, want)
				if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "ends early") {
					t.Errorf("cut at %d: warnings %q", size, warnings)
				}
			}
		})
	}
}

func TestCutShortSaysHowMuchIsMissing(t *testing.T) {
	_, warnings := readAll(t, tracetest.Shared(t, "untidy/trace-cut-short.out"), false)
	if len(warnings) != 1 || !strings.Contains(warnings[0], "all after its first 1 s is missing (an unfinished") {
		t.Errorf("warnings %q", warnings)
	}
}

func TestDamageKeepsWhatCameBefore(t *testing.T) {
	want, _ := readAll(t, rarities(), false)
	got, warnings := readAll(t, slices.Concat(rarities(), rarities()), false)
	requireSame(t, got, want)
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "is damaged") {
		t.Errorf("warnings %q", warnings)
	}
}

func TestEndlessWaitingIsGivenUp(t *testing.T) {
	var batches [][]byte
	for thread := range uint64(5000) {
		batches = append(batches, batchOf(1, 2+thread, 1, record(wireGoStart, 0, 77, 1)))
	}
	batches = append(batches, batchOf(1, 1, 5, slices.Repeat(record(wireHeapAlloc, 1, 1), 20_000)))
	_, warnings := readAll(t, traceOf(generationOf(1, batches...)), false)
	if len(warnings) != 1 || !strings.Contains(warnings[0], "too many events are out of order") {
		t.Errorf("warnings %q", warnings)
	}
}

type brokenDisk struct {
	io.ReaderAt
	from int64
}

var errDisk = errors.New("the disk failed")

func (b brokenDisk) ReadAt(p []byte, offset int64) (int, error) {
	if offset >= b.from {
		return 0, errDisk
	}
	return b.ReaderAt.ReadAt(p, offset)
}

func TestReadErrorIsNoWarning(t *testing.T) {
	file := tracetest.File(rarities())
	r, err := NewReader(io.NewSectionReader(brokenDisk{file, file.Size() - 40}, 0, file.Size()))
	for err == nil {
		_, err = r.Next()
	}
	if !errors.Is(err, errDisk) {
		t.Errorf("got %v", err)
	}
}

// survive reads any bytes, and requires only that what comes out is sound.
func survive(t testing.TB, data []byte) {
	if r, err := NewReader(tracetest.File(data)); err == nil {
		checkPromises(t, spell(t, r))
		r.Warnings()
	}
	if extents, err := Index(tracetest.File(data)); err == nil {
		if last := extents[len(extents)-1]; last.Offset+last.Size > int64(len(data)) {
			t.Fatalf("%+v is outside the file", last)
		}
	}
}

func TestCorruptedBytes(t *testing.T) {
	real := tracetest.Record(t, "brief")
	rapid.Check(t, func(rt *rapid.T) {
		data := slices.Clone(rapid.SampledFrom([][]byte{real, rarities()}).Draw(rt, "trace"))
		for range rapid.IntRange(1, 4).Draw(rt, "changes") {
			data[rapid.IntRange(HeaderSize, len(data)-1).Draw(rt, "at")] = rapid.Byte().Draw(rt, "to")
		}
		survive(t, data)
	})
}

func FuzzDecoder(f *testing.F) {
	f.Add(rarities()[HeaderSize:], false)
	f.Add(generationOf(1, batchOf(1, 1, 10,
		record(wireProcStatus, 1, 0, procRunning), record(wireGoStatus, 1, 1, 1, 2),
		record(wireGoCreateBlocked, 1, 2, 1, 1), record(wireGoSwitch, 1, 2, 1), record(wireLog, 1, 1, 1, 1, 1),
		record(wireGoUnblock, 1, 1, 1, 1), record(wireGoDestroy, 1), record(wireGoStart, 1, 1, 2),
		record(wirePauseBegin, 1, 1, 1), record(wirePauseEnd, 1), record(wireGoBlock, 1, 1, 1))), true)
	f.Fuzz(func(t *testing.T, body []byte, unmarked bool) {
		data := traceOf(body)
		if unmarked {
			copy(data, "go 1.25")
		}
		survive(t, data)
	})
}
