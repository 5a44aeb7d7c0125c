package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
)

func smallWrites(healthy bool) http.HandlerFunc {
	journal := must(os.CreateTemp("", "specimen"))
	os.Remove(journal.Name()) // the open file outlives its name
	var records [][]byte
	for _, row := range sampleRows(3000) {
		records = append(records, []byte(row))
	}
	return func(w http.ResponseWriter, r *http.Request) {
		// Each snapshot overwrites the last, so the file stays small.
		var out io.Writer = io.NewOffsetWriter(journal, 0)
		if healthy {
			buffered := bufio.NewWriterSize(out, 16<<10)
			defer buffered.Flush()
			out = buffered
		}
		reply(w, writeSnapshot(out, records))
		_ = compute(200_000)
	}
}

func writeSnapshot(out io.Writer, records [][]byte) bool {
	for _, record := range records {
		if _, err := out.Write(record); err != nil { // want blocking-io
			return false
		}
	}
	return true
}
