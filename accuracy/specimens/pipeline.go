package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"net/http"
	"os"
)

// A commit is one request's records, on their way to the log.
type commit struct {
	rows    []string
	records [][]byte
	err     error
	done    chan error
}

// pipelineToDisk hands each request through three goroutines. The second syncs
// the log after every record, where the twin does so once. The temporary folder
// has to be on a disk.
func pipelineToDisk(healthy bool) http.HandlerFunc {
	file, rows := scratchFile(), sampleRows(25)
	proposed, encoded, stored := make(chan *commit, 16), make(chan *commit, 16), make(chan *commit, 16)
	go encodeCommits(proposed, encoded, healthy)
	go storeCommits(encoded, stored, file)
	go acknowledgeCommits(stored)
	return func(w http.ResponseWriter, r *http.Request) {
		c := &commit{rows: rows, done: make(chan error)}
		proposed <- c
		answer(w, "stored", <-c.done)
	}
}

func encodeCommits(proposed <-chan *commit, encoded chan<- *commit, together bool) {
	for c := range proposed {
		for _, row := range c.rows {
			c.records = append(c.records, fmt.Appendf(nil, "%08x %s", crc32.ChecksumIEEE([]byte(row)), row))
		}
		if together {
			c.records = [][]byte{bytes.Join(c.records, nil)}
		}
		encoded <- c
	}
}

func storeCommits(encoded <-chan *commit, stored chan<- *commit, file *os.File) {
	for c := range encoded {
		c.err = appendRecords(file, c.records)
		stored <- c
	}
}

func appendRecords(file *os.File, records [][]byte) error {
	for _, record := range records {
		if _, err := file.Write(record); err != nil {
			return err
		}
		if err := file.Sync(); err != nil { // want blocking-io
			return err
		}
	}
	return nil
}

func acknowledgeCommits(stored <-chan *commit) {
	for c := range stored {
		c.done <- c.err
	}
}
