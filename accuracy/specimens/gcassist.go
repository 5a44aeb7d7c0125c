package main

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"strconv"
	"sync/atomic"
)

type product struct {
	name    string
	related *product
}

// buildCatalog returns an ordinary live heap of about 60 bytes a product.
func buildCatalog(n int) []*product {
	catalog := make([]*product, n)
	for i := range catalog {
		catalog[i] = &product{name: "product number " + strconv.Itoa(i), related: catalog[i/2]}
	}
	return catalog
}

// bulkyExports makes one request in 40 allocate faster than the collector
// marks, so that it is drafted to help.
func bulkyExports(healthy bool) http.HandlerFunc {
	catalog := buildCatalog(300_000)
	var requests atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		n := requests.Add(1)
		if n%40 == 0 {
			fmt.Fprintln(w, exportPages(catalog, healthy))
		}
		fmt.Fprintln(w, catalog[int(n)%len(catalog)].name, compute(100_000))
	}
}

func exportPages(catalog []*product, reuse bool) (sum uint32) {
	var page []byte
	for i := range 500 {
		if page == nil || !reuse {
			page = make([]byte, 64<<10) // want gc-assist
		}
		n := copy(page, catalog[i].name)
		sum += crc32.ChecksumIEEE(page[:n])
	}
	return sum
}
