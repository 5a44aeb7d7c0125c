// Trending lets every request that finds its cache expired run the same slow
// query.
package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type cache struct {
	query   string
	expires atomic.Int64
}

func (c *cache) refresh() error {
	if err := backend.Call(c.query); err != nil {
		return err
	}
	c.expires.Store(time.Now().Add(time.Second).UnixNano())
	return nil
}

func main() {
	topics := &cache{query: backend.Start() + "/?ms=160"}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if time.Now().UnixNano() > topics.expires.Load() && service.Failed(w, topics.refresh()) {
			return
		}
		fmt.Fprintln(w, "gardening, football")
	})
}
