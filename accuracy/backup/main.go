// Backup serves look-ups, and compresses a snapshot in the background.
package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/pgzip"
	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func archive(snapshot []byte) {
	var out io.WriteCloser
	if service.Fixed() {
		out = service.Must(gzip.NewWriterLevel(io.Discard, 7))
	} else {
		out = service.Must(pgzip.NewWriterLevel(io.Discard, 7))
	}
	service.Must(out.Write(snapshot))
	service.Check(out.Close())
}

func main() {
	index := backend.Start() + "/?ms=3"
	runtime.GOMAXPROCS(2) // the same contest for processors on any machine
	var snapshot []byte
	for len(snapshot) < 24<<20 {
		snapshot = fmt.Appendf(snapshot, "account=%d balance=%d state=open\n", rand.IntN(1e6), rand.IntN(1e4))
	}
	go func() {
		for range time.Tick(1500 * time.Millisecond) {
			archive(snapshot)
		}
	}()
	service.Run(func(w http.ResponseWriter, r *http.Request) { service.Failed(w, backend.Call(index)) })
}
