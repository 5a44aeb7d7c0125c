// Package servers says how to start the real programs among the replays, and seeds each through its own API.
// Every listener is on loopback, and every update check is off.
package servers

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// A Site is where a server runs.
type Site struct {
	Addr, Pprof, Spare string // for its API, for pprof if that is apart, and for any other listener
	Dir                string // for its files, and those that the load reads
	Postgres           string // a URL, if the replay needs one
}

// A Server is the set-up of one program for one workload.
type Server struct {
	Package string // the main package, from the module's root
	Target  string // "{addr}" or "{pprof}", where it serves pprof; without, it goes under lagwhy run

	// Args returns the program's arguments, and writes any file that they name.
	Args func(Site) ([]string, error)
	// Seed fills the running server, whose binary is given.
	Seed func(ctx context.Context, site Site, binary string) error
	// Volatile says that it keeps nothing on disk, and so is seeded at every start. That needs a Target.
	Volatile bool
}

// All has the set-ups by name.
var All = map[string]Server{
	"alertmanager":         {Package: "./cmd/alertmanager", Target: "{addr}", Args: alertmanagerArgs, Seed: seedAlerts, Volatile: true},
	"kine":                 {Package: ".", Target: "{pprof}", Args: kineArgs, Seed: seedKine},
	"mailpit":              {Package: ".", Args: mailpitArgs, Seed: seedMail},
	"pocketbase-authors":   pocketbase(adminsAPI, "--debug=false", seedAuthors),
	"pocketbase-documents": pocketbase(adminsAPI, "--dev=false", seedDocuments),
	"pocketbase-threads":   pocketbase(superusersAPI, "--dev=false", seedThreads),
	"pocketbase-photos":    pocketbase(superusersAPI, "--dev=false", seedPhotos),
}

type object = map[string]any

// An api calls a server. After one call has failed the others do nothing, and err has the cause.
type api struct {
	ctx    context.Context
	base   string
	header http.Header
	client *http.Client
	err    error
}

func newAPI(ctx context.Context, site Site) *api {
	return &api{ctx: ctx, base: "http://" + site.Addr, header: http.Header{}, client: &http.Client{Timeout: time.Minute}}
}

// post sends v as JSON, and returns the reply if that is a JSON object.
func (a *api) post(path string, v any) (reply object) {
	body, _ := json.Marshal(v) // only literals of this package come here
	_ = json.Unmarshal(a.send(path, "application/json", body), &reply)
	return reply
}

func (a *api) send(path, contentType string, body []byte) []byte {
	if a.err != nil {
		return nil
	}
	var request *http.Request
	if request, a.err = http.NewRequestWithContext(a.ctx, http.MethodPost, a.base+path, bytes.NewReader(body)); a.err != nil {
		return nil
	}
	request.Header = a.header.Clone()
	request.Header.Set("Content-Type", contentType)
	reply, err := a.client.Do(request)
	if err != nil {
		a.err = err
		return nil
	}
	defer reply.Body.Close()
	body, a.err = io.ReadAll(reply.Body)
	if reply.StatusCode >= 300 {
		a.err = fmt.Errorf("POST %s: %s: %s", path, reply.Status, body)
	}
	if status := reply.Header.Get("Grpc-Status") + reply.Trailer.Get("Grpc-Status"); status != "" && status != "0" {
		a.err = fmt.Errorf("%s: gRPC status %s: %s%s", path, status, reply.Header.Get("Grpc-Message"), reply.Trailer.Get("Grpc-Message"))
	}
	return body
}
