package main

import (
	"fmt"
	"math/rand/v2"
)

type record struct {
	ID           int
	Title, Owner string
	Tags         []string
}

// A catalog describes every document, in memory.
type catalog struct{ byID map[int]*record }

func newCatalog(size int) *catalog {
	c := &catalog{make(map[int]*record, size)}
	for id := range size {
		c.byID[id] = &record{id, fmt.Sprintf("Agreement %d, signed and scanned", id), fmt.Sprint("office-", id%90), []string{"contract", fmt.Sprint(1990 + id%35)}}
	}
	return c
}

type listing struct {
	*record
	Link string
}

func (c *catalog) page(size int) []listing {
	page := make([]listing, size)
	for i := range page {
		r := c.byID[rand.IntN(len(c.byID))]
		page[i] = listing{r, fmt.Sprintf("/documents/%d/preview", r.ID)}
	}
	return page
}
