// Avatars is healthy: its heap grows until a bounded cache is full, which
// takes about four seconds at 300 requests a second.
package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func main() {
	cache := service.Must(lru.New[int, []byte](800))
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		user := rand.IntN(1500)
		picture, found := cache.Get(user)
		if !found {
			picture = bytes.Repeat([]byte{byte(user)}, 32<<10)
			cache.Add(user, picture)
		}
		fmt.Fprintln(w, crc32.ChecksumIEEE(picture))
	})
}
