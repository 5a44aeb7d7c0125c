package main

import "example.com/shop/store"

var kept []*store.Item

func main() {
	for range 10 {
		kept = append(kept, store.New("tea"), store.Local())
	}
}
