package backend

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	declineEvery = 10 // the bank declines one card in so many
	recentOrders = 50
)

// serve writes its address to out. Each service takes a set time, so that the examples behave alike on any machine.
func serve(out io.Writer) error {
	mux := http.NewServeMux()
	handle := func(path string, takes time.Duration, answer func(url.Values) any) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(takes)
			_ = json.NewEncoder(w).Encode(answer(r.URL.Query())) // an error means that the client has left
		})
	}
	handle("/bank/charge", 20*time.Millisecond, charge)
	handle("/warehouse/return", 3*time.Millisecond, func(url.Values) any { return true })
	handle("/sessions/reader", 25*time.Millisecond, func(url.Values) any { return "reader" })
	handle("/orders/recent", 3*time.Millisecond, orders)
	handle("/customers/names", 2*time.Millisecond, names)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Fprintln(out, listener.Addr())
	return (&http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}).Serve(listener)
}

func charge(query url.Values) any {
	order, _ := strconv.Atoi(query.Get("order"))
	return order%declineEvery != 0
}

func orders(url.Values) any {
	recent := make([]map[string]any, recentOrders)
	for i := range recent {
		recent[i] = map[string]any{"id": 1000 + i, "customer_id": fmt.Sprint("c", 7*i+3)}
	}
	return recent
}

func names(query url.Values) any {
	byID := map[string]string{}
	for _, id := range query["id"] {
		byID[id] = "Customer " + id
	}
	return byID
}
