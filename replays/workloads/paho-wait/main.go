// An API that tries a device's MQTT login against the broker, which refuses it at once.
package main

import (
	"net"
	"net/http"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"example.com/app/service"
)

func broker(l net.Listener) {
	for {
		conn := service.Must(l.Accept())
		go func() {
			defer conn.Close()
			if _, err := conn.Read(make([]byte, 512)); err == nil {
				_, _ = conn.Write([]byte{0x20, 2, 0, 5}) // CONNACK: not authorised
			}
		}()
	}
}

func login(w http.ResponseWriter, r *http.Request) {
	options := mqtt.NewClientOptions().AddBroker("tcp://" + service.Peer).SetProtocolVersion(4).SetUsername(r.FormValue("device"))
	client := mqtt.NewClient(options)
	token := client.Connect()
	accepted := token.WaitTimeout(time.Second) && token.Error() == nil
	if accepted {
		client.Disconnect(0)
	}
	service.Reply(w, accepted, nil)
}

func main() {
	service.Main(service.Workload{Peer: broker, Routes: func(mux *http.ServeMux) { mux.HandleFunc("POST /login", login) }})
}
