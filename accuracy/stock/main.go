// Stock adds up a warehouse's shelves, with debug logging that is switched off.
package main

import (
	"fmt"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"go.uber.org/zap"
)

type shelf struct {
	label string
	units int
}

func count(log *zap.Logger, shelves []shelf) (total int) {
	for _, s := range shelves {
		if !service.Fixed() || log.Level() == zap.DebugLevel {
			log.Sugar().With("shelf", s.label, "units", s.units).Debug("counting")
		}
		total += s.units
	}
	return total
}

func main() {
	log := service.Must(zap.NewProduction())
	shelves := make([]shelf, 1200)
	for i := range shelves {
		shelves[i] = shelf{fmt.Sprintf("aisle-%d", i), i}
	}
	service.Run(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, count(log, shelves)) })
}
