// Package backend is an HTTP downstream whose behaviour the URL sets: ?ms= is
// its delay, and ?refuse=N makes it answer every Nth call with a 503.
package backend

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

// Start returns the base URL of a new backend. See [service.Child].
func Start() string {
	return "http://" + service.Child("backend", "", func(listener net.Listener, _ string) {
		service.Check(http.Serve(listener, http.HandlerFunc(answer)))
	})
}

// StartTLS is Start with a certificate that nobody vouches for.
func StartTLS() string {
	return "https://" + service.Child("secure backend", "", func(listener net.Listener, _ string) {
		server := httptest.NewUnstartedServer(http.HandlerFunc(answer))
		server.Listener = listener
		server.StartTLS()
	})
}

var calls atomic.Int64

func answer(w http.ResponseWriter, r *http.Request) {
	if n, _ := strconv.ParseInt(r.FormValue("refuse"), 10, 64); n > 0 && calls.Add(1)%n == 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	ms, _ := strconv.Atoi(r.FormValue("ms"))
	time.Sleep(time.Duration(ms) * time.Millisecond)
	if r.URL.Path == "/token" {
		// x/oauth2 renews 10 s before expiry, so it keeps this for a second.
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"token_type": "bearer", "access_token": "none", "expires_in": 11}`)
		return
	}
	fmt.Fprintln(w, "ok")
}

// Client keeps enough connections, and accepts StartTLS's certificate.
var Client = &http.Client{Transport: &http.Transport{
	MaxIdleConnsPerHost: 256,
	TLSClientConfig:     &tls.Config{InsecureSkipVerify: true},
}}

// Call gets url with Client.
func Call(url string) error { return CallWith(Client, url) }

// Get returns the word that url answers with.
func Get(url string) (word string, _ error) {
	response, err := Client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return strings.TrimSpace(string(body)), err
}

// CallWith gets url and reads the whole reply.
func CallWith(client *http.Client, url string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("backend answered %s", response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
