// Journal logs each request with slog to a pipe whose reader cannot keep up.
package main

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func logAccess(logger *slog.Logger, r *http.Request) {
	logger.Info("request", "method", r.Method, "path", r.URL.Path, "peer", r.RemoteAddr, "claims", claims)
}

var claims = strings.Repeat("scope:read ", 40)

// collect is a container's log driver, at 400 kB a second. It ends when the service closes the pipe.
func collect(pipe io.Reader) {
	page := make([]byte, 4096)
	for range time.Tick(10 * time.Millisecond) {
		if _, err := pipe.Read(page); err != nil {
			return
		}
	}
}

func main() {
	if slices.Contains(os.Args, "-collect") {
		collect(os.Stdin)
		return
	}
	driver := exec.Command(service.Must(os.Executable()), "-collect")
	writer := service.Must(driver.StdinPipe())
	service.Check(driver.Start())
	logger := slog.New(slog.NewJSONHandler(writer, nil))
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		logAccess(logger, r)
		fmt.Fprintln(w, "ok")
	})
}
