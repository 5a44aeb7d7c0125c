package main

import "net/http"

// passedOnRefusals answers 502 whenever its backend refuses, which is one call in 20. The twin tries again.
func passedOnRefusals(healthy bool) http.HandlerFunc {
	backend := startBackend(5) + "&refuse=20"
	return func(w http.ResponseWriter, r *http.Request) {
		page, err := get(backend)
		if err != nil && healthy {
			page, err = get(backend)
		}
		answer(w, page, err) // want failing-requests
	}
}
