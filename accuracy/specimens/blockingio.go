package main

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

func scratchFile() *os.File {
	file := must(os.CreateTemp("", "specimen"))
	os.Remove(file.Name()) // the open file outlives its name
	return file
}

func smallWrites(healthy bool) http.HandlerFunc {
	journal := scratchFile()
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

// processPerRequest starts a program to do what the twin does with a function.
func processPerRequest(healthy bool) http.HandlerFunc {
	backend, upload := startChild("http"), strings.Join(sampleRows(100), "")
	return signedIn(backend, func(user string) (string, error) {
		if healthy {
			return checksum([]byte(user + upload)), nil
		}
		return checksumInChild(user + upload)
	})
}

func checksumInChild(upload string) (string, error) {
	tool := childCommand("checksum")
	tool.Stdin = strings.NewReader(upload)
	sum, err := tool.Output() // want blocking-io
	return string(sum), err
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
