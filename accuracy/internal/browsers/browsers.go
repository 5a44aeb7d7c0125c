// Package browsers connects WebSocket clients, in a process of their own, to
// the service.
package browsers

import (
	"net"
	"net/http"

	"github.com/gorilla/websocket"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

// Connect returns the service's ends of n connections. The other end of the
// ith runs client. See [service.Child].
func Connect(n int, client func(i int, conn *websocket.Conn)) []*websocket.Conn {
	listener := service.ListenAnywhere()
	service.Child("browsers", listener.Addr().String(), func(_ net.Listener, address string) {
		for i := range n {
			conn, response, err := websocket.DefaultDialer.Dial("ws://"+address, nil)
			service.Check(err)
			response.Body.Close()
			go client(i, conn)
		}
	})
	accepted := make(chan *websocket.Conn)
	go func() {
		service.Check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			accepted <- service.Must(new(websocket.Upgrader).Upgrade(w, r, nil))
		})))
	}()
	conns := make([]*websocket.Conn, n)
	for i := range conns {
		conns[i] = <-accepted
	}
	return conns
}

// Drain reads messages until the connection ends, calling after for each.
func Drain(conn *websocket.Conn, after func()) {
	for {
		if _, _, err := conn.ReadMessage(); err != nil {
			return
		}
		after()
	}
}
