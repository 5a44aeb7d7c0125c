// Chat hands each message to a hub, which writes it to every WebSocket client.
// One client is on a slow link.
package main

import (
	"bytes"
	"net"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/browsers"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type hub struct {
	broadcast chan []byte
	clients   []*websocket.Conn
}

func (h *hub) publish(message []byte) { h.broadcast <- message }

func (h *hub) run() {
	for message := range h.broadcast {
		for _, client := range h.clients {
			service.Check(client.WriteMessage(websocket.TextMessage, message))
		}
	}
}

// runQueued gives each client a queue, and drops what does not fit.
func (h *hub) runQueued() {
	var queues []chan []byte
	for _, client := range h.clients {
		own := &hub{make(chan []byte, 16), []*websocket.Conn{client}}
		go own.run()
		queues = append(queues, own.broadcast)
	}
	for message := range h.broadcast {
		for _, queue := range queues {
			select {
			case queue <- message:
			default:
			}
		}
	}
}

func browse(i int, conn *websocket.Conn) {
	service.Check(conn.NetConn().(*net.TCPConn).SetReadBuffer(128 << 10))
	browsers.Drain(conn, func() {
		if i == 0 {
			time.Sleep(10 * time.Millisecond)
		}
	})
}

func main() {
	moderation := backend.Start() + "/?ms=20"
	room := &hub{make(chan []byte), browsers.Connect(3, browse)}
	for _, client := range room.clients {
		service.Check(client.NetConn().(*net.TCPConn).SetWriteBuffer(64 << 10))
	}
	if service.Fixed() {
		go room.runQueued()
	} else {
		go room.run()
	}
	message := bytes.Repeat([]byte("hello "), 2000)
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if !service.Failed(w, backend.Call(moderation)) {
			room.publish(message)
		}
	})
}
