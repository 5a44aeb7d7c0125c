// Journal logs each request with slog to a pipe whose reader cannot keep up.
package main

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func logAccess(logger *slog.Logger, r *http.Request) {
	logger.Info("request", "method", r.Method, "path", r.URL.Path, "peer", r.RemoteAddr, "claims", claims)
}

var claims = strings.Repeat("scope:read ", 40)

// collect stands in for a container's log driver, at 400 kB a second.
func collect(pipe io.Reader) {
	page := make([]byte, 4096)
	for range time.Tick(10 * time.Millisecond) {
		service.Must(pipe.Read(page))
	}
}

func main() {
	reader, writer, err := os.Pipe()
	service.Check(err)
	go collect(reader)
	logger := slog.New(slog.NewJSONHandler(writer, nil))
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		logAccess(logger, r)
		fmt.Fprintln(w, "ok")
	})
}
