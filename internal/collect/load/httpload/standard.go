package httpload

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

const maxRedirects = 10

var errRedirects = errors.New("too many redirects")

// A standardClient sends through net/http, for HTTP/2 and for following redirects.
type standardClient struct {
	ctx      context.Context
	cancel   context.CancelFunc
	client   *http.Client
	targets  []Target
	requests []*http.Request
	sink     exchange.Sink
	limit    int
	flights  map[*flight]struct{}
	landed   *exchange.Mailbox[*flight]
	dials    atomic.Int64 // that the sink has yet to hear of
}

type flight struct {
	request exchange.Request
	cancel  context.CancelFunc
	outcome loadresult.Outcome // the sending goroutine's until it lands
}

func newStandardClient(options Options, http2 bool, connections int, sink exchange.Sink) exchange.Client {
	c := &standardClient{
		targets: options.Targets, sink: sink, limit: connections,
		flights: map[*flight]struct{}{}, landed: exchange.NewMailbox[*flight](),
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	var protocols http.Protocols
	protocols.SetHTTP1(!http2)
	protocols.SetHTTP2(http2)
	protocols.SetUnencryptedHTTP2(http2)
	if http2 {
		c.limit = max(connections, defaultConnections) // each carries many requests
	}
	c.client = &http.Client{
		Transport: &http.Transport{
			DialContext:            c.dial,
			Protocols:              &protocols,
			TLSClientConfig:        options.TLS.Clone(),
			TLSHandshakeTimeout:    time.Minute,
			DisableKeepAlives:      options.NoKeepAlive,
			DisableCompression:     true, // the target asks for gzip itself, so that nothing is decompressed
			MaxConnsPerHost:        connections,
			MaxIdleConnsPerHost:    connections,
			MaxResponseHeaderBytes: maxHead,
		},
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if !options.FollowRedirects {
				return http.ErrUseLastResponse
			} else if len(via) > maxRedirects {
				return errRedirects
			}
			return nil
		},
	}
	for _, target := range options.Targets {
		host, header := target.fields()
		c.requests = append(c.requests, &http.Request{Method: target.Method, URL: target.URL, Host: host, Header: header})
	}
	return c
}

func (c *standardClient) dial(_ context.Context, network, address string) (net.Conn, error) {
	c.dials.Add(1)
	return new(net.Dialer).DialContext(c.ctx, network, address)
}

func (c *standardClient) Ready() bool { return len(c.flights) < c.limit }

func (c *standardClient) Send(request exchange.Request) {
	ctx, cancel := context.WithCancel(c.ctx)
	f := &flight{request: request, cancel: cancel}
	c.flights[f] = struct{}{}
	go func() {
		defer cancel()
		f.outcome = c.do(ctx, request.Target)
		c.landed.Put(c.ctx, f)
	}()
}

func (c *standardClient) do(ctx context.Context, target int) loadresult.Outcome {
	request := c.requests[target].WithContext(ctx)
	if body := c.targets[target].Body; len(body) > 0 {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, _ = request.GetBody()
		request.ContentLength = int64(len(body))
	}
	response, err := c.client.Do(request)
	if errors.Is(err, errRedirects) {
		return loadresult.Outcome{Failure: loadresult.Redirects}
	} else if err != nil {
		return loadresult.Outcome{Failure: exchange.CauseOf(err)}
	}
	defer response.Body.Close()
	n, err := io.Copy(io.Discard, response.Body)
	if err != nil {
		return loadresult.Outcome{Failure: loadresult.CutShort, Bytes: n}
	} else if response.StatusCode < 100 || response.StatusCode > 999 {
		return loadresult.Outcome{Failure: loadresult.Malformed}
	}
	return loadresult.Outcome{Status: loadresult.HTTPStatus(response.StatusCode), Bytes: n}
}

func (c *standardClient) Wait(until time.Duration) {
	c.landed.Take(until, func(f *flight) {
		if _, awaited := c.flights[f]; awaited {
			c.finish(f, f.outcome)
		}
	})
	for range c.dials.Swap(0) {
		c.sink.Note(exchange.Dialled)
	}
}

func (c *standardClient) Expire(sentBefore time.Duration) {
	for f := range c.flights {
		if f.request.Sent < sentBefore {
			f.cancel()
			c.finish(f, loadresult.Outcome{Failure: loadresult.Timeout})
		}
	}
}

func (c *standardClient) finish(f *flight, outcome loadresult.Outcome) {
	delete(c.flights, f)
	c.sink.Done(f.request, outcome)
}

func (c *standardClient) Close() {
	c.cancel()
	c.client.CloseIdleConnections()
}
