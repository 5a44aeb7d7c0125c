// Presence holds many idle WebSockets, and saves its goroutines' stacks
// regularly in case it should hang.
package main

import (
	"io"
	"net/http"
	"runtime/pprof"
	"time"

	"github.com/gorilla/websocket"
	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/browsers"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func saveStacks() {
	file := service.ScratchFile()
	detail := 2
	if service.Fixed() {
		detail = 0
	}
	for range time.Tick(time.Second) {
		service.Check(pprof.Lookup("goroutine").WriteTo(io.NewOffsetWriter(file, 0), detail))
	}
}

func main() {
	contacts := backend.Start() + "/?ms=5"
	idle := func(_ int, conn *websocket.Conn) { browsers.Drain(conn, func() {}) }
	for i, conn := range browsers.Connect(2500, idle) {
		go idle(i, conn)
	}
	go saveStacks()
	service.Run(func(w http.ResponseWriter, r *http.Request) { service.Failed(w, backend.Call(contacts)) })
}
