// Billing is a gRPC server that calls a payment API with an OAuth2 token.
package main

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"github.com/lagwhy/lagwhy/accuracy/internal/sidecar"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

type server struct {
	client   *http.Client
	payments string
}

func (s *server) charge(_ context.Context, account *wrapperspb.StringValue) (*wrapperspb.StringValue, error) {
	return account, backend.CallWith(s.client, s.payments)
}

// renewedAhead fetches each token before it is needed.
type renewedAhead struct{ current atomic.Pointer[oauth2.Token] }

func (r *renewedAhead) Token() (*oauth2.Token, error) { return r.current.Load(), nil }

func renewAhead(config *clientcredentials.Config) oauth2.TokenSource {
	source := new(renewedAhead)
	source.current.Store(&oauth2.Token{AccessToken: "saved by the last run"})
	go func() {
		for range time.Tick(time.Second) {
			if token, err := config.Token(context.Background()); err == nil {
				source.current.Store(token)
			}
		}
	}()
	return source
}

func main() {
	base := backend.Start()
	config := &clientcredentials.Config{ClientID: "billing", TokenURL: base + "/token?ms=150"}
	tokens := config.TokenSource(context.Background())
	if service.Fixed() {
		tokens = renewAhead(config)
	}
	client := &http.Client{Transport: &oauth2.Transport{Source: tokens, Base: backend.Client.Transport}}
	sidecar.Run((&server{client, base + "/?ms=25"}).charge)
}
