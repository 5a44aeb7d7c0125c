package main

import (
	"fmt"
	"slices"
)

// members holds who gets the weekly digest, and who has asked not to.
type members struct {
	subscribed []string
	optedOut   []string // sorted
	search     bool
}

func newMembers(search bool) *members {
	m := &members{search: search}
	for i := range 14_000 {
		m.subscribed = append(m.subscribed, fmt.Sprintf("member%05d@example.com", i))
		if i%4 == 0 {
			m.optedOut = append(m.optedOut, m.subscribed[i])
		}
	}
	return m
}

func (m *members) recipients() []string {
	kept := make([]string, 0, len(m.subscribed))
	for _, address := range m.subscribed {
		if !m.hasOptedOut(address) {
			kept = append(kept, address)
		}
	}
	return kept
}

func (m *members) hasOptedOut(address string) bool {
	if m.search {
		_, found := slices.BinarySearch(m.optedOut, address)
		return found
	}
	for _, other := range m.optedOut {
		if other == address {
			return true
		}
	}
	return false
}
