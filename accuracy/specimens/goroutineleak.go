package main

import "net/http"

// abandonedReplica asks two replicas and takes the first answer. Without room
// in the channel, the second answer waits for ever.
func abandonedReplica(healthy bool) http.HandlerFunc {
	replica := startBackend(5)
	room := 0
	if healthy {
		room = 2
	}
	return func(w http.ResponseWriter, r *http.Request) {
		answers := make(chan bool, room)
		for range 2 {
			go askReplica(replica, answers) // want goroutine-leak
		}
		reply(w, <-answers)
	}
}

func askReplica(replica string, answers chan<- bool) {
	answers <- fetch(pooledClient, replica) // want goroutine-leak
}
