package main

import (
	"errors"
	"net/http"
	"strings"
	"sync"
)

// either returns what the faulty program uses, or what its twin does.
func either[T any](healthy bool, fault, repair T) T {
	if healthy {
		return repair
	}
	return fault
}

// dominatingCall spends nearly all of every request in one call of 140 ms.
func dominatingCall(healthy bool) http.HandlerFunc {
	backend := startChild("http")
	provider := backend + "/forecast?ms=" + either(healthy, "140", "20")
	return signedIn(backend, func(user string) (string, error) { return forecast(provider, user) })
}

func forecast(provider, user string) (string, error) {
	return get(provider + "&user=" + user) // want slow-wait
}

// lateBranch waits for three calls at once. The one that finishes last is neither the first nor the last to start.
func lateBranch(healthy bool) http.HandlerFunc {
	backend := startChild("http")
	reviews := backend + "/reviews?ms=" + either(healthy, "130", "20")
	return signedIn(backend, func(user string) (string, error) {
		var parts [3]string
		var errs [3]error
		var branches sync.WaitGroup
		branches.Go(func() { parts[0], errs[0] = loadPrice(backend, user) })
		branches.Go(func() { parts[1], errs[1] = loadReviews(reviews, user) })
		branches.Go(func() { parts[2], errs[2] = loadDelivery(backend, user) })
		branches.Wait()
		return strings.Join(parts[:], " "), errors.Join(errs[:]...)
	})
}

func loadPrice(backend, user string) (string, error) {
	return get(backend + "/price?ms=15&user=" + user)
}

func loadReviews(reviews, user string) (string, error) {
	return get(reviews + "&user=" + user) // want slow-wait
}

func loadDelivery(backend, user string) (string, error) {
	return get(backend + "/delivery?ms=30&user=" + user)
}

// twoModes calls a cache that answers in 4 ms, or in 120 ms on one call in four. No call takes the mean of 33.
func twoModes(healthy bool) http.HandlerFunc {
	backend := startChild("http")
	cache := backend + "/avatar?ms=" + either(healthy, "4,4,4,120", "4")
	return signedIn(backend, func(user string) (string, error) { return loadAvatar(cache, user) })
}

func loadAvatar(cache, user string) (string, error) {
	return get(cache + "&user=" + user) // want slow-wait
}

// varyingBehindSteady makes a call of 40 ms, and then one whose mean is 18 ms and whose worst is 180.
func varyingBehindSteady(healthy bool) http.HandlerFunc {
	backend := startChild("http")
	ranker := backend + "/rank?ms=" + either(healthy, "2,5,1,9,3,14,2,6,30,4,1,8,3,70,2,5,11,2,4,180", "2,5,1,4,3")
	return signedIn(backend, func(user string) (string, error) {
		hits, err := searchIndex(backend, user)
		if err != nil {
			return "", err
		}
		return rankHits(ranker, hits)
	})
}

func searchIndex(backend, user string) (string, error) {
	return get(backend + "/search?ms=40&user=" + user)
}

func rankHits(ranker, hits string) (string, error) {
	return get(ranker + "&hits=" + hits) // want slow-wait
}
