// Indexer defers each buffer's return to the pool inside a loop that never
// ends.
package main

import (
	"bytes"
	"crypto/sha256"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func consume(documents <-chan string, latest *atomic.Value) {
	for document := range documents {
		buffer := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(buffer) //nolint:staticcheck // this is the fault
		buffer.Reset()
		buffer.WriteString(document)
		latest.Store(sha256.Sum256(buffer.Bytes()))
	}
}

func main() {
	document := strings.Repeat("some words ", 700)
	documents := make(chan string, 256)
	var latest atomic.Value
	go consume(documents, &latest)
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		documents <- document
		w.WriteHeader(http.StatusAccepted)
	})
}
