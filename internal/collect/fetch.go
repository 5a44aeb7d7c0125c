package collect

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

const (
	replyLimit = 20 * time.Second // for a reply that should come at once, from a service that may be overloaded
	sizeLimit  = 64 << 20         // of any reply but a trace; a profile that is larger compressed could not be read
	smallReply = 1 << 20          // more than any reply but a profile needs
)

// fetch returns a whole reply.
func (t *Target) fetch(ctx context.Context, method, endpoint string) ([]byte, http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	response, err := t.Request(ctx, method, endpoint)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	data, err := t.readAll(response.Body)
	return data, response.Header, err
}

// largeReply is held while one is read, so that endless bodies from many endpoints do not add up.
var largeReply sync.Mutex

// readAll returns a profile whole, and the start of anything else.
func (t *Target) readAll(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, smallReply))
	if err == nil && len(data) == smallReply && isProfile(data) {
		largeReply.Lock()
		defer largeReply.Unlock()
		data, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(data), body), sizeLimit+1))
	}
	if err != nil {
		return nil, t.connectionFailure(err)
	}
	if len(data) > sizeLimit {
		return nil, &Failure{Cause: t.name + " sent more than " + units.Bytes(sizeLimit) + " for one profile", Next: servePprof}
	}
	return data, nil
}

func (t *Target) fetchProfile(ctx context.Context, endpoint string) ([]byte, error) {
	data, _, err := t.fetch(ctx, http.MethodGet, endpoint)
	if err != nil {
		return nil, err
	}
	return data, t.checkProfile(endpoint, data)
}

// isProfile relies on the runtime compressing every profile that it writes.
func isProfile(data []byte) bool { return bytes.HasPrefix(data, []byte("\x1f\x8b")) }

func (t *Target) checkProfile(endpoint string, data []byte) error {
	if !isProfile(data) {
		return t.contentFailure(endpoint, "a profile", data)
	}
	return nil
}

// An offer is what a target serves beyond the usual.
type offer struct{ agent, leakProfile bool }

// probe makes sure that the target serves profiles.
func (t *Target) probe(ctx context.Context) (offer, error) {
	index, header, err := t.fetch(ctx, http.MethodGet, "")
	if failedAs(err, broken) {
		return offer{}, err
	}
	if bytes.Contains(index, []byte("goroutine?debug=1")) {
		return offer{header.Get("X-Lagwhy-Agent") != "", bytes.Contains(index, []byte("goroutineleak"))}, nil
	}
	// A service that registers the handlers one by one may have left the index out.
	if _, err = t.fetchProfile(ctx, "heap"); err != nil {
		if _, second := t.fetchProfile(ctx, "goroutine"); second != nil {
			return offer{}, err
		}
	}
	return offer{}, nil
}

// Check reports why the target serves no profiles, or nil if it does.
func (t *Target) Check(ctx context.Context) error {
	_, err := t.probe(ctx)
	return err
}

// commandLine returns the target's arguments, or nil. They can hold secrets.
func (t *Target) commandLine(ctx context.Context) []string {
	data, header, err := t.fetch(ctx, http.MethodGet, "cmdline")
	// A catch-all route would not send the second header.
	if err != nil || !strings.HasPrefix(header.Get("Content-Type"), "text/plain") || header.Get("X-Content-Type-Options") == "" {
		return nil
	}
	return strings.Split(string(data), "\x00")
}

// programName returns the base name of a path from any system.
func programName(argument string) string {
	// A program that sets its own title has its arguments in there too.
	argument, _, _ = strings.Cut(argument, " -")
	name, _, _ := strings.Cut(path.Base(strings.ReplaceAll(argument, `\`, "/")), " ")
	return strings.Trim(strings.TrimSuffix(name, ".exe"), ".:")
}
