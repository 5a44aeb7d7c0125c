package main

import "net/http"

type receipt struct{ stored chan bool }

func singleConsumer(healthy bool) http.HandlerFunc {
	archive := startBackend(12)
	receipts := make(chan receipt)
	consumers := 1
	if healthy {
		consumers = 32
	}
	for range consumers {
		go archiveReceipts(receipts, archive)
	}
	return func(w http.ResponseWriter, r *http.Request) { reply(w, submitReceipt(receipts)) }
}

func submitReceipt(receipts chan<- receipt) bool {
	stored := make(chan bool, 1)
	receipts <- receipt{stored} // want channel-contention
	return <-stored
}

func archiveReceipts(receipts <-chan receipt, archive string) {
	for next := range receipts { // want channel-contention
		next.stored <- fetch(pooledClient, archive) // want channel-contention
	}
}
