package loadresult

import (
	"cmp"
	"slices"
)

// Causes returns the ways in which requests failed, the commonest first. A bad reply's is "status" and its status.
func (t *Tally) Causes() (causes []Count) {
	for _, status := range t.Statuses {
		if status.Error {
			causes = append(causes, Count{"status " + status.Name, true, status.Count})
		}
	}
	causes = append(causes, t.Failures...)
	slices.SortStableFunc(causes, func(a, b Count) int { return cmp.Compare(b.Count, a.Count) })
	return causes
}

// Advice says what to do about requests that fail so.
func (cause Cause) Advice() string {
	switch {
	case cause == BadValue:
		return "Give --var and --csv values that fit the request's fields."
	case cause.Ours():
		return "The load generator is at fault, not the service: lower the load."
	case cause == "status 401" || cause == "status 403" || cause == "status UNAUTHENTICATED" || cause == "status PERMISSION_DENIED":
		return "Give credentials with -H."
	case cause == "status 404" || cause == "status 405" || cause == "status 400" || cause == "status 415":
		return "Check the URL, --method, --body and -H."
	case cause == "status UNIMPLEMENTED" || cause == "status HTTP 404":
		return "Check the URL's port, service and method."
	case cause == "status INVALID_ARGUMENT" || cause == "status NOT_FOUND":
		return "Check the request in --body."
	case cause == "status 429":
		return "The service limits its rate: lower the load, or lift the limit."
	case cause == "status REFUSED":
		return "Ask for names that the server answers, in the URL or with --queries."
	case cause == Refused || cause == Unreachable:
		return "Check that the service is running, and the URL's port."
	case cause == Malformed || cause == TLS:
		return "Check the URL's scheme and port."
	case cause.GivenUp():
		return "The service is stuck or cannot keep up: lower the load, or raise --timeout."
	}
	return "See the service's log for the reason."
}
