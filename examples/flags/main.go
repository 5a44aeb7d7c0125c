// Flags is a feature-flag service. Its own code is the same in both forms: the
// slow one is built with -modfile=old.mod, which selects chi v3.3.4.
package main

import (
	"encoding/json"
	"hash/crc32"
	"log"
	"net/http"

	"github.com/go-chi/chi"
	"github.com/go-chi/chi/middleware"

	"github.com/lagwhy/lagwhy/internal/app/demo/service"
)

const (
	compressionLevel = 5
	maxRequestBytes  = 64 << 10
)

// A rule turns a flag on for a share of the users whose context has a value.
type rule struct {
	key, value string // an empty key fits everyone
	percent    uint32
}

// flags holds each flag's rules. The first that fits decides.
type flags map[string][]rule

type request struct {
	Flag    string            `json:"flag"`
	User    string            `json:"user"`
	Context map[string]string `json:"context"`
}

type evaluation struct {
	request
	Enabled bool `json:"enabled"`
}

func main() {
	service.Run("127.0.0.1:8084", newRouter)
}

func newRouter() (http.Handler, error) {
	known := flags{
		"new-checkout": {{"plan", "staff", 100}, {"country", "NL", 50}, {percent: 5}},
		"dark-mode":    {{percent: 100}},
	}
	router := chi.NewRouter()
	router.Use(middleware.Compress(compressionLevel))
	router.Post("/evaluate", known.serveEvaluate)
	return router, nil
}

func (f flags) serveEvaluate(w http.ResponseWriter, r *http.Request) {
	var asked request
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&asked); err != nil {
		http.Error(w, "the body is not a JSON request: "+err.Error(), http.StatusBadRequest)
		return
	}
	rules, ok := f[asked.Flag]
	if !ok {
		http.Error(w, "no such flag", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(evaluation{asked, enabled(rules, asked)}); err != nil { // want repeated-setup
		log.Printf("reply to %s: %v", r.RemoteAddr, err)
	}
}

func enabled(rules []rule, asked request) bool {
	// A hash keeps each user on the same side of a rollout.
	bucket := crc32.ChecksumIEEE([]byte(asked.Flag+"/"+asked.User)) % 100
	for _, rule := range rules {
		if rule.key == "" || asked.Context[rule.key] == rule.value {
			return bucket < rule.percent
		}
	}
	return false
}
