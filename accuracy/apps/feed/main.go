// Feed serves a social network's timelines, on fasthttp and go-redis.
package main

import (
	"context"
	"encoding/json"
	"log"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/api"
	"github.com/lagwhy/lagwhy/accuracy/apps/internal/app"
	"github.com/lagwhy/lagwhy/accuracy/internal/backends"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"github.com/lagwhy/lagwhy/accuracy/internal/tally"
)

func main() {
	n := &network{
		redis: app.Redis(32), api: api.New(), fixed: service.Fixed(),
		tally: service.Must(tally.Dial(app.Backend(backends.TallyVariable))),
	}
	app.Ready()
	log.Fatal(fasthttp.Serve(service.Listen(), withServerName(n.withSession(n.route))))
}

func withServerName(next fasthttp.RequestHandler) fasthttp.RequestHandler {
	return func(c *fasthttp.RequestCtx) {
		c.Response.Header.SetServer("feed")
		next(c)
	}
}

func (n *network) withSession(next func(ctx context.Context, path, user string) (any, error)) fasthttp.RequestHandler {
	return func(c *fasthttp.RequestCtx) {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		user, err := n.redis.Get(ctx, "session:demo").Result()
		if err != nil {
			c.Error(err.Error(), fasthttp.StatusUnauthorized)
			return
		}
		reply, err := next(ctx, string(c.Path()), user)
		if err == nil {
			err = json.NewEncoder(c).Encode(reply)
		}
		if err != nil {
			c.Error(err.Error(), fasthttp.StatusInternalServerError)
		}
	}
}

func (n *network) route(ctx context.Context, path, user string) (any, error) {
	switch path {
	case "/timeline":
		return n.timeline(ctx, user)
	case "/following":
		return n.following(ctx, user)
	case "/profile":
		return n.profile(ctx, user)
	case "/statistics":
		return n.statistics(ctx, user)
	default:
		return n.unread(ctx, user)
	}
}
