// Tracker writes a log line to a file for each position in a batch.
package main

import (
	"bufio"
	"io"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"github.com/rs/zerolog"
)

func record(log zerolog.Logger, positions int) {
	for i := range positions {
		log.Info().Int("vehicle", i).Msg("moved")
	}
}

func main() {
	var out io.Writer = service.ScratchFile()
	if service.Fixed() {
		out = zerolog.SyncWriter(bufio.NewWriterSize(out, 64<<10))
	}
	log := zerolog.New(out)
	service.Run(func(w http.ResponseWriter, r *http.Request) { record(log, 2000) })
}
