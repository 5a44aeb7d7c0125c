// Package matcher is a service that matches text against a pattern, with a
// page of live charts. Its slow form has two faults: the charts stop the
// world to take their readings, and the history of matches is never trimmed.
package matcher

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/demo/service"
)

const (
	subscriberCount = 4000
	chartInterval   = 500 * time.Millisecond
)

type matcher struct {
	pattern     *regexp.Regexp
	history     *history
	subscribers []chan string
}

// New returns the service, which serves GET /match?text=TEXT and GET /charts.
func New(ctx context.Context, fixed bool) (http.Handler, error) {
	m := &matcher{pattern: regexp.MustCompile(`order-(\d+)`), history: &history{limit: runawayLimit}}
	charts := &charts{read: readByStoppingTheWorld}
	if fixed {
		m.history.limit = recentLimit
		charts.read = readMetrics
	}
	// Each subscriber has a goroutine, as each client of a push service does.
	for range subscriberCount {
		inbox := make(chan string, 1)
		m.subscribers = append(m.subscribers, inbox)
		go subscribe(ctx, inbox)
	}
	go service.Every(ctx, chartInterval, charts.sample)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /match", m.serveMatch)
	mux.HandleFunc("GET /charts", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(charts.recent()) // an error means that the client has left
	})
	return mux, nil
}

func (m *matcher) serveMatch(w http.ResponseWriter, r *http.Request) {
	text := r.FormValue("text")
	match := m.pattern.FindStringSubmatch(text)
	if match == nil {
		fmt.Fprintln(w, "no match")
		return
	}
	m.history.keep(text)
	if order, err := strconv.Atoi(match[1]); err == nil {
		select {
		case m.subscribers[order%len(m.subscribers)] <- match[0]:
		default: // a subscriber that is behind misses the news
		}
	}
	fmt.Fprintf(w, "%s, among %d distinct pairs of letters\n", match[0], countPairs(text))
}

// subscribe stands in for a client's connection: it takes its news and sends it nowhere.
func subscribe(ctx context.Context, inbox <-chan string) {
	for {
		select {
		case <-inbox:
		case <-ctx.Done():
			return
		}
	}
}
