// A long poll over a GraphQL subscription: it returns the first event, and ends the subscription.
package main

import (
	"context"
	"net/http"

	"github.com/graph-gophers/graphql-go"

	"example.com/app/service"
)

const definition = `
	schema { query: Query subscription: Subscription }
	type Query { version: Int! }
	type Subscription { score: Score! }
	type Score { points: Int! }`

type resolver struct{}

func (*resolver) Version() int32 { return 1 }

// Score starts with the three latest scores.
func (*resolver) Score(ctx context.Context) <-chan *score {
	scores := make(chan *score, 3)
	for i := range int32(3) {
		scores <- &score{i}
	}
	context.AfterFunc(ctx, func() { close(scores) })
	return scores
}

type score struct{ points int32 }

func (s *score) Points() int32 { return s.points }

func routes(mux *http.ServeMux) {
	schema := graphql.MustParseSchema(definition, &resolver{})
	mux.HandleFunc("GET /score", func(w http.ResponseWriter, r *http.Request) {
		events, err := schema.Subscribe(r.Context(), "subscription { score { points } }", "", nil)
		if err != nil {
			service.Reply(w, nil, err)
			return
		}
		service.Reply(w, <-events, nil)
	})
}

func main() { service.Main(service.Workload{Routes: routes}) }
