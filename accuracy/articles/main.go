// Articles serves JSON from a cache that has outgrown the memory limit.
package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

const articles = 50_000

type article struct{ Title, Body string }

func main() {
	cache := service.Must(lru.New[int, *article](articles))
	for id := range articles {
		cache.Add(id, &article{fmt.Sprint("Article ", id), strings.Repeat("words ", 160)})
	}
	limit := int64(64 << 20)
	if service.Fixed() {
		limit = 256 << 20
	}
	debug.SetMemoryLimit(limit)
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		page := make([]*article, 40)
		for i := range page {
			page[i], _ = cache.Get(rand.IntN(articles))
		}
		if text, err := json.Marshal(page); !service.Failed(w, err) {
			_, _ = w.Write(text)
		}
	})
}
