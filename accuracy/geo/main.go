// Geo draws a map tile for a place that it finds in a large cache.
package main

import (
	"fmt"
	"hash/crc32"
	"image"
	"math/rand/v2"
	"net/http"
	"strconv"

	"github.com/coocood/freecache"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

const places = 1_000_000

type place struct{ name, region string }

func fillLRU() (find func(key string) string) {
	cache := service.Must(lru.New[string, *place](places))
	for i := range places {
		key := strconv.Itoa(i)
		cache.Add(key, &place{"place " + key, "region " + key})
	}
	return func(key string) string {
		found, _ := cache.Get(key)
		return found.name
	}
}

func fillFlat() (find func(key string) string) {
	cache := freecache.NewCache(160 << 20)
	for i := range places {
		key := strconv.Itoa(i)
		service.Check(cache.Set([]byte(key), []byte("place "+key+",region "+key), 0))
	}
	return func(key string) string {
		found, _ := cache.Get([]byte(key))
		return string(found)
	}
}

func main() {
	fill := fillLRU
	if service.Fixed() {
		fill = fillFlat
	}
	find := fill()
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		tile := image.NewRGBA(image.Rect(0, 0, 256, 256))
		copy(tile.Pix, find(strconv.Itoa(rand.IntN(places))))
		fmt.Fprintln(w, crc32.ChecksumIEEE(tile.Pix))
	})
}
