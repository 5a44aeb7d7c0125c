// Partitions has consumers that spin, since their select goes on receiving from
// a closed channel.
package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func follow(messages <-chan int, rebalanced <-chan struct{}, total *atomic.Int64) {
	for {
		select {
		case n := <-messages:
			total.Add(int64(n))
		case <-rebalanced:
		}
	}
}

func main() {
	broker := backend.Start() + "/?ms=2"
	var total atomic.Int64
	topics := make([]chan int, 4)
	for i := range topics {
		topics[i] = make(chan int, 64)
		rebalanced := make(chan struct{})
		go follow(topics[i], rebalanced, &total)
		close(rebalanced)
	}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if !service.Failed(w, backend.Call(broker)) {
			topics[rand.IntN(len(topics))] <- 1
			fmt.Fprintln(w, total.Load())
		}
	})
}
