package known

import (
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// Handler returns the positions of the function that serves the request on s, and of the one that
// dispatched it there, or -1 for both. Of two stacks from one request, the deeper dispatch is past more middleware.
func Handler(s stack.Stack) (handler, dispatch int) {
	if dispatch = slices.IndexFunc(s, Dispatches); dispatch < 0 {
		return -1, -1
	}
	if s[dispatch].Package() == "net/http/httputil" {
		return dispatch, dispatch // a proxy: what it calls are its hooks
	}
	handler = -1
	for i := dispatch; i >= 0; i-- {
		switch f := s[i]; {
		case !Application(f) || (i == dispatch && !strings.HasPrefix(f.Base(), "Serve")):
		case f.Own():
			return i, dispatch
		case handler < 0:
			handler = i
		}
	}
	if handler < 0 {
		return -1, -1
	}
	return handler, dispatch
}

// Dispatches reports whether f passes a request on, by the conventions of net/http,
// of routers with a Next method, of generated gRPC code, and of DNS servers.
func Dispatches(f stack.Frame) bool { return factsOf(f.Function).dispatches }

func dispatches(f stack.Frame) bool {
	name := f.Function
	switch {
	case strings.HasSuffix(name, ".ServeHTTP"), strings.HasSuffix(name, ".ServeDNS"):
		return true
	case strings.HasSuffix(name, "Context).Next"), strings.HasSuffix(name, "Ctx).Next"):
		return true
	case strings.HasPrefix(name, "github.com/valyala/fasthttp.(*Server).serveConn"):
		return true
	}
	return Method(f) != ""
}

// Method returns the gRPC method that a generated handler serves, such as KV/Range, or "".
func Method(f stack.Frame) string {
	_, name, generated := strings.Cut(f.Function, "._")
	name, _, isHandler := strings.Cut(name, "_Handler")
	if !generated || !isHandler {
		return ""
	}
	return strings.Replace(name, "_", "/", 1)
}

// releaseWords are in the names of functions that give something back to a pool.
var releaseWords = []string{"release", "put", "free", "return", "notifywaiters"}

// Releases reports whether the innermost calls of s give something back to a pool.
func Releases(s stack.Stack) bool {
	return slices.ContainsFunc(s[:min(len(s), 4)], func(f stack.Frame) bool {
		name := strings.ToLower(f.Base())
		return slices.ContainsFunc(releaseWords, func(word string) bool { return strings.HasPrefix(name, word) })
	})
}

// RuntimeOwned reports whether s is the whole stack of one of the runtime's own goroutines.
func RuntimeOwned(s stack.Stack) bool {
	return len(s) > 0 && !slices.ContainsFunc(s, func(f stack.Frame) bool {
		return !f.Runtime() && f.Package() != "unique" && f.Package() != "os/signal"
	})
}

// Root returns the function in which the goroutine of s started.
func Root(s stack.Stack) string {
	for _, f := range slices.Backward(s) {
		if f.Function != "runtime.goexit" && f.Function != "runtime.main" {
			return f.Function
		}
	}
	return ""
}
