package main

import (
	"context"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// doublingBackoff calls a backend that now and then refuses three calls running.
func doublingBackoff(healthy bool) http.HandlerFunc {
	backend := startBackend(10) + "&refuse=12&times=3"
	first := either(healthy, 40*time.Millisecond, 200*time.Microsecond)
	return func(w http.ResponseWriter, r *http.Request) {
		page, err := getWithBackoff(r.Context(), backend, first)
		answer(w, page, err)
	}
}

func getWithBackoff(ctx context.Context, url string, delay time.Duration) (string, error) {
	for attempt := 1; ; attempt++ {
		page, err := get(url)
		if err == nil || attempt == 8 {
			return page, err
		}
		select { // want slow-wait
		case <-time.After(delay): // want slow-wait
			delay *= 2
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// polledJob asks every 40 ms after a job that takes 45. The twin has the backend say when it is done.
func polledJob(healthy bool) http.HandlerFunc {
	backend := startChild("http")
	return func(w http.ResponseWriter, r *http.Request) {
		ticket, err := get(backend + "/submit")
		switch {
		case err != nil:
		case healthy:
			_, err = get(backend + "/await?ticket=" + ticket)
		default:
			err = pollUntilDone(backend, ticket)
		}
		answer(w, ticket, err)
	}
}

func pollUntilDone(backend, ticket string) error {
	for {
		if done, err := get(backend + "/status?ticket=" + ticket); err != nil || done == "true" {
			return err
		}
		time.Sleep(40 * time.Millisecond) // want slow-wait
	}
}

// tightLimiter allows itself fewer calls than its clients need.
func tightLimiter(healthy bool) http.HandlerFunc {
	backend := startBackend(25)
	limiter := rate.NewLimiter(either[rate.Limit](healthy, 45, 1000), either(healthy, 1, 20))
	return func(w http.ResponseWriter, r *http.Request) {
		page, err := getWithinLimit(r.Context(), limiter, backend)
		answer(w, page, err)
	}
}

func getWithinLimit(ctx context.Context, limiter *rate.Limiter, url string) (string, error) {
	if err := limiter.Wait(ctx); err != nil { // want slow-wait
		return "", err
	}
	return get(url)
}

// sleepThenCalls waits for a goroutine that sleeps 100 ms and then makes 60
// quick calls. A reader that keeps only recent waits loses the sleep.
func sleepThenCalls(healthy bool) http.HandlerFunc {
	backend, subscribers := startChild("http"), numbered("user", 60)
	return func(w http.ResponseWriter, r *http.Request) {
		done := make(chan error)
		go func() {
			if healthy {
				done <- notify(backend, strings.Join(subscribers, ","))
			} else {
				done <- settleThenNotify(backend, subscribers)
			}
		}()
		answer(w, "sent", <-done)
	}
}

func settleThenNotify(backend string, subscribers []string) error {
	time.Sleep(100 * time.Millisecond) // want slow-wait
	for _, subscriber := range subscribers {
		if err := notify(backend, subscriber); err != nil {
			return err
		}
	}
	return nil
}

func notify(backend, subscribers string) error {
	_, err := get(backend + "/notify?to=" + subscribers)
	return err
}
