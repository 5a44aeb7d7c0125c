package collect

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/lagwhy/lagwhy/internal/collect/watchdog"
)

// A Failure is why an endpoint gave nothing, and what to do about it. It holds no credential.
type Failure struct {
	Cause, Next string
	kind        failureKind
}

type failureKind int

const (
	answered failureKind = iota // the server gave some other reply
	broken                      // no reply, or only part of one
	notFound                    // it has no such endpoint
	tooLong                     // the recording would outlast the server's WriteTimeout
)

func (f *Failure) Error() string { return f.Cause + ": " + f.Next }

func failedAs(err error, kind failureKind) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.kind == kind
}

const (
	servePprof = `give the address where the service serves net/http/pprof, with any path prefix, or start it with "lagwhy run"`
	logIn      = "pass credentials with --target-header 'Authorization: Bearer TOKEN' or in LAGWHY_TARGET_HEADER"
)

func (t *Target) connectionFailure(err error) *Failure {
	const windowsRefused = syscall.Errno(10061)
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // the wrapper quotes the URL's query
	}
	if tunnels, ok := errors.AsType[*Failure](err); ok {
		return &Failure{tunnels.Cause, tunnels.Next, broken}
	}
	fail := func(cause, next string) *Failure { return &Failure{t.name + " " + cause, next, broken} }
	operation, _ := errors.AsType[*net.OpError](err)
	network, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, watchdog.ErrUnread):
		return &Failure{Cause: "lagwhy was suspended or starved, and hung up so that the trace would not pile up in the target", Next: "run it again, without Ctrl-Z"}
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, windowsRefused), errors.Is(err, syscall.ENOENT):
		return fail("refused the connection", "check that the service is running and that its pprof endpoints listen there")
	case errors.As(err, new(*net.DNSError)):
		return fail("has a host name that cannot be resolved", "check its spelling")
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return fail("has a certificate from an unknown authority", "trust it with --target-cacert FILE, or skip the check with --insecure")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fail(fmt.Sprintf("has a certificate that does not fit (%v)", errors.Unwrap(err)), "use the name that it was issued for, or skip the check with --insecure")
	case errors.Is(err, http.ErrSchemeMismatch):
		return fail("does not speak TLS", "write http:// in place of https://")
	case operation != nil && operation.Op == "remote error":
		return fail(fmt.Sprintf("refused the TLS handshake (%v)", operation.Err), "give a client certificate that it accepts with --target-cert and --target-key")
	case errors.Is(err, context.DeadlineExceeded), network != nil && network.Timeout():
		return fail("did not answer in time", "check that the service is not stopped, and that no firewall is in the way")
	case operation != nil && operation.Op == "dial":
		return fail(fmt.Sprintf("cannot be reached (%v)", operation.Err), "check the address and your right to connect to it")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), operation != nil:
		return fail("closed the connection without a whole reply", "check that this is the service's HTTP port, and whether it needs https://")
	}
	return fail("did not answer in HTTP/1", servePprof)
}

func (t *Target) statusFailure(path string, response *http.Response) *Failure {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 200))
	text := strings.TrimSpace(string(body))
	status := response.StatusCode
	cause := fmt.Sprintf("%s answered %d %s for %s", t.name, status, http.StatusText(status), path)
	// Only pprof's own words are quoted: another page might echo the request's headers.
	fromPprof := response.Header.Get("X-Go-Pprof") != ""
	switch {
	case fromPprof && strings.Contains(text, "WriteTimeout"):
		return &Failure{"the server's WriteTimeout is too short to record anything", ownServer, tooLong}
	case fromPprof && strings.Contains(text, "already"), status == http.StatusConflict:
		return &Failure{Cause: "another profiler is already in use in the process", Next: "wait for it to end, or pause the continuous profiler, and run again"}
	case status == http.StatusUnauthorized, status == http.StatusForbidden && !fromPprof:
		return &Failure{Cause: cause, Next: logIn}
	case status == http.StatusNotFound && fromPprof:
		return &Failure{cause, "have the service register that handler of net/http/pprof too", notFound}
	case status == http.StatusNotFound:
		return &Failure{cause, servePprof, notFound}
	case fromPprof:
		return &Failure{Cause: cause, Next: text}
	case status == http.StatusBadRequest && strings.Contains(text, "HTTPS"):
		return &Failure{Cause: t.name + " speaks TLS", Next: "write https:// in front of the address"}
	case status/100 == 3:
		if to, err := response.Location(); err == nil {
			cause += ", leading to " + to.Scheme + "://" + to.Host + to.Path
		}
		return &Failure{Cause: cause, Next: "give that address if the profiles are there; if it is a login page, " + logIn}
	case status == http.StatusServiceUnavailable, status == http.StatusGatewayTimeout:
		return &Failure{Cause: cause, Next: "a proxy or a timeout handler may have given up: reach the service directly, or use a shorter --duration"}
	}
	return &Failure{Cause: cause, Next: "see the service's log, and that of any proxy in front of it"}
}

const ownServer = "serve pprof from an http.Server of its own with no WriteTimeout, or use a shorter --duration"

// contentFailure describes a 200 reply that is not what was asked for.
func (t *Target) contentFailure(endpoint, want string, head []byte) *Failure {
	name, _, _ := strings.Cut(endpoint, "?")
	got := "something else"
	if strings.HasPrefix(http.DetectContentType(head), "text/html") {
		got = "a web page"
	}
	return &Failure{
		Cause: fmt.Sprintf("%s sent %s in place of %s for %s%s", t.name, got, want, t.index.Path, name),
		Next:  "if it is a login page, pass --target-header; if not, " + servePprof,
	}
}
