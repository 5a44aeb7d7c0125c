// Auction takes bids, and tells those who watch by long polls or by streams of
// events. It has no fault. A child process is the watchers.
package main

import (
	"flag"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/redis/go-redis/v9"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/app"
	"github.com/lagwhy/lagwhy/accuracy/apps/internal/web"
	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

const (
	lotCount    = 60
	pollTimeout = 1500 * time.Millisecond
	streamLimit = 3 * time.Second // after which a browser connects again
	heartbeat   = 500 * time.Millisecond
)

type house struct {
	redis *redis.Client

	mu      sync.Mutex
	changed [lotCount]chan struct{} // closed by a lot's next bid
}

func main() {
	watchBy := flag.String("watch", "poll", "how the watchers follow a lot: poll or events")
	flag.Parse()
	service.Child("watchers", "http://"+service.Address(), func(_ net.Listener, base string) { watch(base, *watchBy) })

	h := &house{redis: app.Redis(16)}
	for lot := range h.changed {
		h.changed[lot] = make(chan struct{})
	}
	routes := chi.NewRouter()
	routes.Use(web.Standard)
	routes.Post("/bids", web.JSON(h.placeBid))
	routes.Get("/lots/{lot}/poll", web.JSON(h.awaitBid))
	routes.Get("/lots/{lot}/events", h.streamBids)
	app.Serve(routes)
}

func watch(base, by string) {
	for lot := range lotCount {
		time.Sleep(10 * time.Millisecond)
		go func() {
			for {
				if backend.Call(fmt.Sprint(base, "/lots/", lot, "/", by)) != nil {
					time.Sleep(100 * time.Millisecond) // the service is starting
				}
			}
		}()
	}
}

func (h *house) placeBid(r *http.Request) (any, error) {
	bid, err := h.redis.Incr(r.Context(), "bids").Result()
	if err != nil {
		return nil, err
	}
	lot := bid * bid / 7 % lotCount // some lots are popular, and some are not
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.changed[lot])
	h.changed[lot] = make(chan struct{})
	return bid, nil
}

func (h *house) nextBid(r *http.Request) <-chan struct{} {
	lot, _ := strconv.ParseUint(chi.URLParam(r, "lot"), 10, 32)
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.changed[lot%lotCount]
}

func (h *house) awaitBid(r *http.Request) (any, error) {
	select {
	case <-h.nextBid(r):
		return h.redis.Get(r.Context(), "bids").Result()
	case <-time.After(pollTimeout):
		return "no news", nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func (h *house) streamBids(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	beats, limit := time.Tick(heartbeat), time.After(streamLimit)
	for {
		select {
		case <-h.nextBid(r):
			fmt.Fprintf(w, "data: %s\n\n", h.redis.Get(r.Context(), "bids").Val())
		case <-beats:
			fmt.Fprint(w, ":\n\n")
		case <-limit:
			return
		case <-r.Context().Done():
			return
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}
