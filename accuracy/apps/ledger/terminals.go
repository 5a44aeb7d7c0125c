package main

import (
	"errors"
	"log"
	"net"
	"net/http"
	"net/textproto"
	"strings"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

// terminals turns GET /VERB/ACCOUNT into a command, on one of 24 connections that take turns.
func terminals(_ net.Listener, address string) {
	idle := make(chan *textproto.Conn, 24)
	for range cap(idle) {
		idle <- service.Must(textproto.Dial("tcp", address))
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{verb}/{account}", func(w http.ResponseWriter, r *http.Request) {
		conn := <-idle
		defer func() { idle <- conn }()
		service.Check(conn.PrintfLine("%s %s", strings.ToUpper(r.PathValue("verb")), r.PathValue("account")))
		if reply := service.Must(conn.ReadLine()); !strings.HasPrefix(reply, "OK ") {
			service.Failed(w, errors.New(reply))
		}
	})
	log.Fatal(http.Serve(service.Listen(), routes))
}
