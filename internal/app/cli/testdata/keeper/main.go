// Keeper keeps what each request makes: /leak for good, and /cache up to a bound that no test reaches.
package main

import (
	"container/list"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
)

type receipts struct {
	byID map[int][]byte
}

func (r *receipts) add(receipt []byte) { r.byID[len(r.byID)] = receipt }

type cache struct {
	order *list.List
}

func (c *cache) add(page []byte) {
	if c.order.PushFront(page); c.order.Len() > 50_000 {
		c.order.Remove(c.order.Back())
	}
}

type server struct {
	mu       sync.Mutex
	receipts *receipts
	pages    *cache
}

var items = []string{strings.Repeat("x", 30_000)}

func encodeItems() []byte {
	text, _ := json.Marshal(items)
	return text
}

func (s *server) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	text := encodeItems()
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.URL.Path == "/leak" {
		s.receipts.add(text)
	} else {
		s.pages.add(text)
	}
}

func main() {
	s := &server{receipts: &receipts{byID: map[int][]byte{}}, pages: &cache{list.New()}}
	log.Fatal(http.ListenAndServe(os.Args[1], s))
}
