package main

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
)

func quadraticSearch(healthy bool) http.HandlerFunc {
	runtime.GOMAXPROCS(2)
	backend := startBackend(30)
	count := followerCounter(healthy)
	return func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, fetch(pooledClient, backend), count())
	}
}

func followerCounter(healthy bool) func() int {
	followers, online := make([]int, 30_000), make([]int, 500)
	for i := range followers {
		followers[i] = i * 3
	}
	for i := range online {
		online[i] = i * 163
	}
	if healthy {
		return func() int { return countSorted(followers, online) }
	}
	return func() int { return countCommon(followers, online) }
}

func countCommon(followers, online []int) (n int) {
	for _, user := range online {
		if slices.Contains(followers, user) { // want cpu-hotspot
			n++
		}
	}
	return n
}

func countSorted(followers, online []int) (n int) {
	for _, user := range online {
		if _, found := slices.BinarySearch(followers, user); found {
			n++
		}
	}
	return n
}

// slowOnIdleMachine computes for over 100 ms in each request, with a processor to spare.
func slowOnIdleMachine(healthy bool) http.HandlerFunc {
	runtime.GOMAXPROCS(2)
	visitors := make([]int, 30_000)
	for i := range visitors {
		visitors[i] = i * 7919 % 29_000
	}
	count := either(healthy, countDistinct, countDistinctSorted)
	return func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, count(visitors)) }
}

func countDistinct(visitors []int) (n int) {
	for i, visitor := range visitors {
		if !slices.Contains(visitors[:i], visitor) { // want cpu-hotspot
			n++
		}
	}
	return n
}

func countDistinctSorted(visitors []int) int {
	sorted := slices.Clone(visitors)
	slices.Sort(sorted)
	return len(slices.Compact(sorted))
}
