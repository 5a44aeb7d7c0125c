package load_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strconv"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// redirecting answers /STATUS with a redirect to the address in its query, and the rest with then.
func redirecting(then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if status, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
			w.Header().Set("Location", r.URL.Query().Get("to"))
			w.WriteHeader(status)
		} else {
			then(w, r)
		}
	}
}

// following sends a secret in each part of a request.
func following(t *testing.T, version int, url, body string) load.Plan {
	plan := get(t, strings.Replace(url, "://", "://ann:hush@", 1)+"&token=hush", load.Plan{Concurrency: 2, Requests: 4})
	plan.HTTP.Version, plan.HTTP.FollowRedirects = version, true
	target := &plan.HTTP.Targets[0]
	target.Method, target.Body = "POST", []byte(body)
	target.Header = http.Header{"X-Api-Key": {"hush"}, "Cookie": {"id=hush"}, "User-Agent": {"hush"}, "Host": {"hush.test"}}
	return plan
}

func TestARedirectTakesNothingToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := serveBoth(t, http.HTTP2Config{}, func(_ http.ResponseWriter, r *http.Request) {
		if dump, _ := httputil.DumpRequest(r, true); strings.Contains(string(dump), "hush") || r.Header.Get("Authorization") != "" || r.Referer() != "" {
			t.Errorf("the other server got:\n%s", dump)
		}
	})
	first := serveBoth(t, http.HTTP2Config{}, redirecting(nil))
	for _, version := range []int{1, 2} {
		for _, c := range []struct{ status, body, want string }{{"302", "hush", "200"}, {"307", "", "200"}, {"307", "hush", "307"}} {
			expect(t, run(t, following(t, version, first+"/"+c.status+"?to="+other, c.body)), 4, c.want)
		}
	}
}

func TestARedirectShowsAnotherOriginNoCertificate(t *testing.T) {
	t.Parallel()
	other := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) > 0 {
			t.Error("the other server got the client's certificate")
		}
	}))
	other.EnableHTTP2, other.TLS = true, &tls.Config{ClientAuth: tls.RequestClientCert}
	other.StartTLS()
	defer other.Close()
	plan := following(t, 0, serveBoth(t, http.HTTP2Config{}, redirecting(nil))+"/302?to="+other.URL, "")
	plan.HTTP.TLS.Certificates = other.TLS.Certificates
	expect(t, run(t, plan), 4, "200")
}

func TestARedirectWithinAnOriginKeepsTheRequest(t *testing.T) {
	t.Parallel()
	url := serveBoth(t, http.HTTP2Config{}, redirecting(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, password, _ := r.BasicAuth()
		if got := fmt.Sprintf("/%s-%s", r.Method, body); got != r.URL.Path || r.Header.Get("X-Api-Key") != "hush" || password != "hush" || r.Host != "hush.test" {
			t.Errorf("%s at %s%s with %v", got, r.Host, r.URL, r.Header)
		}
	}))
	for _, version := range []int{1, 2} {
		for path, want := range map[string]loadresult.Cause{
			"/303?to=GET-": "200", "/308?to=/POST-order": "200", "/302?to=": "302", "/201?to=/made": "201",
			"/302?to=%23again": loadresult.Redirects, "/302?to=ftp:x": loadresult.Malformed,
		} {
			expect(t, run(t, following(t, version, url+path, "order")), 4, string(want))
		}
	}
}
