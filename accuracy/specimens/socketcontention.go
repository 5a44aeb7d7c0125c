package main

import (
	"net"
	"net/http"
	"sync/atomic"
)

// sharedSocket has every request write to one connection. The writer that
// waits for the peer holds the descriptor's lock, and the rest queue on it.
func sharedSocket(healthy bool) http.HandlerFunc {
	collector, backend := startChild("collector"), startBackend(15)
	conns := make([]net.Conn, 1)
	if healthy {
		conns = make([]net.Conn, 32)
	}
	for i := range conns {
		conns[i] = must(net.Dial("unix", collector))
	}
	batch := make([]byte, batchSize)
	var turn atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		conn := conns[int(turn.Add(1))%len(conns)]
		reply(w, fetch(pooledClient, backend) && shipBatch(conn, batch))
	}
}

func shipBatch(conn net.Conn, batch []byte) bool {
	_, err := conn.Write(batch) // want socket-contention
	return err == nil
}
