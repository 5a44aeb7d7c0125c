// Package api calls the other services over HTTP.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/app"
	"github.com/lagwhy/lagwhy/accuracy/internal/backends"
)

// ErrBusy is a refusal that is worth another try.
var ErrBusy = errors.New("the service is busy")

// A Client is safe for concurrent use.
type Client struct {
	base string
	http *http.Client
}

// New returns a client that keeps enough connections.
func New() *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 128}
	return &Client{"http://" + app.Backend(backends.HTTPVariable), &http.Client{Transport: transport, Timeout: 5 * time.Second}}
}

// One returns the value of one key.
func (c *Client) One(ctx context.Context, path, key string) (string, error) {
	values, err := c.Get(ctx, path, key)
	if err != nil {
		return "", err
	}
	return values[0], nil
}

// Get returns the values of keys, in one call.
func (c *Client) Get(ctx context.Context, path string, keys ...string) (values []string, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+path+"?"+url.Values{"key": keys}.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusServiceUnavailable:
		return nil, ErrBusy
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s answered %s", path, response.Status)
	}
	err = json.Unmarshal(body, &values)
	return values, err
}
