package main

import "net/http"

// unboundedDeliveries accepts webhooks faster than its two connections deliver
// them. Each goroutine does finish, but ever later. The twin sheds the excess.
func unboundedDeliveries(healthy bool) http.HandlerFunc {
	receiver := startBackend(20)
	connections, backlog := make(chan struct{}, 2), make(chan struct{}, 8)
	return func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusAccepted)
		if !healthy {
			go deliver(connections, receiver) // want overload
			return
		}
		select {
		case backlog <- struct{}{}:
			go func() {
				deliver(connections, receiver)
				<-backlog
			}()
		default:
		}
	}
}

func deliver(connections chan struct{}, receiver string) {
	connections <- struct{}{} // want overload
	fetch(pooledClient, receiver)
	<-connections
}
