// Accesslog sends a large log entry per request to a shipper that stalls.
package main

import (
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"github.com/rs/zerolog"
	"github.com/rs/zerolog/diode"
)

var payload = strings.Repeat("field=value&", 1000)

func logRequest(log zerolog.Logger, r *http.Request) {
	log.Info().Str("path", r.URL.Path).Str("payload", payload).Send()
}

func main() {
	orders := backend.Start() + "/?ms=10"
	shipper := service.Must(net.Dial("tcp", service.ChildPerConn("shipper", ship))).(*net.TCPConn)
	service.Check(shipper.SetWriteBuffer(64 << 10))
	var out io.Writer = shipper
	if service.Fixed() {
		out = diode.NewWriter(shipper, 1000, 0, nil)
	}
	log := zerolog.New(out)
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		service.Failed(w, backend.Call(orders))
		logRequest(log, r)
	})
}

// ship stops reading for 300 ms after every 3 MB, to upload them.
func ship(conn net.Conn) {
	service.Check(conn.(*net.TCPConn).SetReadBuffer(128 << 10))
	for {
		if _, err := io.CopyN(io.Discard, conn, 3<<20); err != nil {
			return
		}
		time.Sleep(300 * time.Millisecond)
	}
}
