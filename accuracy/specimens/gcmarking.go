package main

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
)

const sessionCount = 1_200_000

// Sessions are chained in order of use, which is not their order in memory.
// The collector can only follow such a chain one cache miss at a time.
type session struct {
	older *session
	user  [3]int64
}

// A flatSession is as large, but holds nothing for the collector to follow.
type flatSession struct {
	older int64
	user  [3]int64
}

func linkedSessions(healthy bool) http.HandlerFunc {
	if healthy {
		table := make([]flatSession, sessionCount)
		for i, older := range rand.Perm(sessionCount) {
			table[i].older = int64(older)
		}
		return func(w http.ResponseWriter, r *http.Request) { renderPage(w, table[0].user[0]) }
	}
	newest := loadSessions()
	return func(w http.ResponseWriter, r *http.Request) { renderPage(w, newest.user[0]) }
}

func loadSessions() (newest *session) {
	all := make([]*session, sessionCount)
	for i := range all {
		all[i] = &session{user: [3]int64{int64(i)}} // want gc-marking
	}
	for _, i := range rand.Perm(sessionCount) {
		all[i].older, newest = newest, all[i]
	}
	return newest
}

// renderPage leaves the same garbage in both twins.
func renderPage(w http.ResponseWriter, user int64) {
	page := fmt.Appendf(make([]byte, 0, 128<<10), "user %d", user)
	fmt.Fprintln(w, crc32.ChecksumIEEE(page[:cap(page)]), compute(50_000))
}
