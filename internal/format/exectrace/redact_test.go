package exectrace

import (
	"bytes"
	"slices"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/redact"
	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

func redacted(t testing.TB, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Redact(&out, tracetest.File(data)); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// annotated is a generation in which a program names a task and a region, and logs twice.
func annotated(number uint64) []byte {
	table := [][]byte{record(wireStrings)}
	for i, text := range []string{"GET /a?token=secret", "mail secret@example.com", "user", "a secret", "lagwhy.sql", "SELECT key FROM t WHERE token = ?", "an unused secret"} {
		table = append(table, record(wireString, uint64(i+2), uint64(len(text))), []byte(text))
	}
	return generationOf(number, batchOf(number, 0, number, table...), batchOf(number, 1, 100*number,
		record(wireProcStatus, 1, 0, procRunning), record(wireGoStatus, 1, 1, 1, 2),
		record(wireTaskBegin, 1, number, 0, 2, 1), record(wireRegionBegin, 1, number, 3, 1), record(wireLog, 1, number, 4, 5, 1),
		record(wireLog, 1, number, 6, 7, 1), record(wireRegionEnd, 1, number, 3, 1), record(wireTaskEnd, 1, number, 1)))
}

func TestRedactKeepsNamesAndOwnMessages(t *testing.T) {
	var texts []string
	for _, e := range agree(t, redacted(t, traceOf(annotated(1)))) {
		if e.text != "" {
			texts = append(texts, e.text+"|"+e.message)
		}
	}
	if want := []string{"GET /a|", "mail *|", "user|*", "lagwhy.sql|SELECT key FROM t WHERE token = ?", "mail *|"}; !slices.Equal(texts, want) {
		t.Errorf("got %q", texts)
	}
}

func TestRedactLeavesNothingInAnUnfinishedEnd(t *testing.T) {
	first, both := traceOf(annotated(1)), traceOf(annotated(1), annotated(2))
	ends := [][]byte{append(slices.Clone(first), "a secret"...)}
	for end := len(first); end <= len(both); end++ {
		ends = append(ends, both[:end])
	}
	for _, data := range ends {
		kept := redacted(t, data)
		want, wantWarnings := readAll(t, data, false)
		got, warnings := readAll(t, kept, false)
		if bytes.Contains(kept, []byte("secret")) || len(got) != len(want) || len(warnings) != len(wantWarnings) {
			t.Fatalf("%q became %q: %q, want %q", data, kept, warnings, wantWarnings)
		}
	}
}

func TestRedactChangesOnlyMessages(t *testing.T) {
	messages := 0
	for _, name := range []string{"go1.19/trace.out", "public/tasks-go1.21.trace", "go1.22/trace.out", "go1.23/trace.out", "public/json-tests-go1.25.trace", "untidy/trace-cut-short.out"} {
		data := tracetest.Shared(t, name)
		want, wantWarnings := readAll(t, data, false)
		for i, e := range want {
			if e.message != "" {
				want[i].message = redact.Mark
				messages++
			}
		}
		got, warnings := readAll(t, redacted(t, data), false)
		if requireSame(t, got, want); !slices.Equal(warnings, wantWarnings) {
			t.Errorf("%s: warnings %q, want %q", name, warnings, wantWarnings)
		}
	}
	if messages == 0 {
		t.Error("no trace had a message")
	}
}
