package loadresult

import (
	"cmp"
	"net/url"
	"strconv"
	"sync"
	"time"
)

// An Outcome is how a request ended: with a Status, or with a Failure.
type Outcome struct {
	Status    Status
	Failure   Cause
	Bytes     int64 // of the reply's body as it was sent, or of the DNS message
	Truncated bool

	// Of a streaming call. The time runs from when it was due.
	Messages     int64
	FirstMessage time.Duration
}

func (o *Outcome) failed() bool { return o.Failure != "" || o.Status.Bad }
func (o *Outcome) timed() bool  { return o.Failure == "" || o.Failure.GivenUp() }

// A Status is an HTTP or gRPC status, or a DNS response code.
type Status struct {
	Name string // "200", "NXDOMAIN"
	Bad  bool   // counts as an error
}

var httpStatuses = sync.OnceValue(func() []Status {
	all := make([]Status, 1000)
	for code := range all {
		all[code] = Status{Name: strconv.Itoa(code), Bad: code < 200 || code >= 400}
	}
	return all
})

// HTTPStatus returns the Status for a code of up to three digits.
func HTTPStatus(code int) Status { return httpStatuses()[code] }

var grpcStatuses = [...]string{
	"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED",
	"RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS",
	"UNAUTHENTICATED",
}

// GRPCStatus returns the Status for a gRPC code. One that the protocol does not define is UNKNOWN.
func GRPCStatus(code int) Status {
	if code < 0 || code >= len(grpcStatuses) {
		return Status{Name: "UNKNOWN", Bad: true}
	}
	return Status{Name: grpcStatuses[code], Bad: code != 0}
}

// TargetName names an HTTP request by its method and URL, without the user, password and query.
func TargetName(method string, u *url.URL) string {
	return method + " " + u.Scheme + "://" + u.Host + cmp.Or(u.EscapedPath(), "/")
}
