// Events forwards each event to a partner that allows 100 a second.
package main

import (
	"context"
	"log"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"golang.org/x/time/rate"
)

var allowance = rate.NewLimiter(100, 5)

func forward(partner string) {
	if err := backend.Call(partner); err != nil {
		log.Print(err)
	}
}

func forwardInTurn(partner string) {
	if allowance.Wait(context.Background()) == nil {
		forward(partner)
	}
}

func main() {
	partner := backend.Start() + "/?ms=5"
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !service.Fixed():
			go forwardInTurn(partner)
		case allowance.Allow():
			go forward(partner)
		}
		w.WriteHeader(http.StatusAccepted)
	})
}
