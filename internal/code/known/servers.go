package known

import (
	"slices"
	"strings"
	"sync"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Role is what an event at a stack means for the request on its goroutine.
type Role uint8

// The roles.
const (
	NoRole  Role = iota
	Idle         // waiting or reading here, it is between requests: the next begins when that ends
	Aside        // it is in no request, as in a TLS handshake
	Hands        // it is in none, and hands one to the worker that it wakes
	Serves       // it is in one
	Streams      // it is in one that lasts for as long as its client listens
	Writes       // a write here is part of the reply, and perhaps the last
	Flushes      // likewise, and the handler asked for it, as one that streams does
	Replies      // a write here ends the request
	Replied      // the request is over

	// These are the roles of a goroutine's first function.
	Connection // it serves a connection, which may bring a request at once
	Request    // it lives for one request
	Watcher    // it only watches for a client that hangs up
)

// A Server is how one library's requests show in stacks.
//
// A pattern lists alternatives between spaces. "a+b" matches a stack that has
// both functions, and "a>b" one on which a calls b directly.
type Server struct {
	Protocol string
	rules    []rule // the first that matches gives a stack its role
}

type rule struct {
	role    Role
	pattern string
}

// servers is tried in order: one that can run inside another comes before it.
// To add a server, add its row, and a recording to the verdict tests.
var servers = []*Server{
	{"grpc", []rule{
		{Request, `google.golang.org/grpc.(*Server).serveStreams.func`},
		{Streams, `google.golang.org/grpc.(*Server).processStreamingRPC`},
		{Replies, `google.golang.org/grpc.(*Server).processUnaryRPC+…http2Server).writeStatus
			google.golang.org/grpc.(*Server).processUnaryRPC+…http2Server).WriteStatus`},
		{Serves, `google.golang.org/grpc.(*Server).handleStream`},
		{Idle, `google.golang.org/grpc.(*Server).serverWorker>runtime.chanrecv…`},
		{Hands, `google.golang.org/grpc.(*Server).serveStreams.func>runtime.selectnbsend`},
	}},
	{"http/2", []rule{
		{Request, `…serverConn).runHandler`},
		{Flushes, `…serverConn).runHandler+…responseWriter).Flush+…responseWriter).FlushError+net/http.HandlerFunc.ServeHTTP`},
		{Serves, `…serverConn).runHandler`},
		{Aside, `…serverConn).serve`},
	}},
	{"http/1", []rule{
		{Connection, `net/http.(*conn).serve`},
		{Watcher, `net/http.(*connReader).backgroundRead`},
		{Replied, `net/http.(*response).finishRequest+net/http.(*connReader).abortPendingRead`},
		{Replies, `net/http.(*response).finishRequest`},
		{Streams, `net/http.(*response).Hijack`},
		{Flushes, `net/http.(*response).Flush net/http.(*response).FlushError`},
		{Writes, `net/http.checkConnErrorWriter.Write net/http.(*response).ReadFrom+net.(*TCPConn).readFrom+internal/poll.(*FD).Write…`},
		{Serves, `net/http.serverHandler.ServeHTTP net/http.(*connReader).startBackgroundRead`},
		{Aside, `net/http.(*conn).serve+crypto/tls.(*Conn).handshakeContext net/http.(*conn).serve+crypto/tls.(*Conn).serverHandshake`},
		{Idle, `net/http.(*conn).serve+net/http.(*connReader).Read`},
	}},
	{"fasthttp", []rule{
		{Idle, `github.com/valyala/fasthttp.(*Server).serveConn…>bufio.(*Reader).Peek
			github.com/valyala/fasthttp.(*Server).serveConn…>github.com/valyala/fasthttp.acquireByteReader
			github.com/valyala/fasthttp.(*Server).serveConn…+github.com/valyala/fasthttp.(*RequestHeader).tryRead`},
		{Replies, `github.com/valyala/fasthttp.(*Server).serveConn…>bufio.(*Writer).Flush`},
		{Writes, `github.com/valyala/fasthttp.writeResponse`},
		{Aside, `github.com/valyala/fasthttp.(*Server).getNextProto`},
		{Serves, `github.com/valyala/fasthttp.(*Server).serveConn…`},
		{Aside, `github.com/valyala/fasthttp.(*workerPool).workerFunc`},
	}},
	{"dns", []rule{
		{Request, `github.com/miekg/dns.(*Server).serveUDPPacket`},
		{Connection, `github.com/miekg/dns.(*Server).serveTCPConn`},
		{Replies, `github.com/miekg/dns.(*response).Write`},
		{Serves, `github.com/miekg/dns.(*Server).serveDNS`},
		{Idle, `github.com/miekg/dns.(*Server).serveTCPConn+github.com/miekg/dns.(*Server).readTCP`},
	}},
}

// Protocols lists the servers that are known by name.
func Protocols() []string {
	var all []string
	for _, s := range servers {
		all = append(all, s.Protocol)
	}
	return all
}

// RoleOf returns what s means to a server, and which. The server is nil with NoRole.
func RoleOf(s stack.Stack) (Role, *Server) { return match(s, false) }

// EntryRole returns the role of a goroutine that starts in function.
func EntryRole(function string) (Role, *Server) {
	return match(stack.Stack{{Function: function}}, true)
}

// InRequest reports whether s is a stack of a request.
func InRequest(s stack.Stack) bool {
	role, _ := RoleOf(s)
	entry, _ := EntryRole(Root(s))
	return (role >= Serves && role < Replied) || entry == Request
}

// ServerPlumbing reports whether a goroutine at s is there only because a client has a connection open.
func ServerPlumbing(s stack.Stack) bool {
	role, _ := RoleOf(s)
	entry, _ := EntryRole(Root(s))
	return role == Idle || role == Aside || role == Replied || entry == Watcher || (entry == Connection && role == NoRole)
}

// marks is a set of the names in the servers' rules.
type marks uint64

// An alternative is one way for a stack to match a rule.
type alternative struct {
	server         *Server
	role           Role
	all            marks
	caller, callee marks // 0 unless the one must call the other directly
}

var compiled = sync.OnceValues(func() (alternatives []alternative, names []name) {
	mark := func(text string) marks {
		if !slices.Contains(names, name(text)) {
			names = append(names, name(text))
		}
		return 1 << slices.Index(names, name(text))
	}
	for _, server := range servers {
		for _, r := range server.rules {
			for text := range strings.FieldsSeq(r.pattern) {
				a := alternative{server: server, role: r.role}
				if caller, callee, direct := strings.Cut(text, ">"); direct {
					a.caller, a.callee = mark(caller), mark(callee)
				}
				for _, part := range strings.FieldsFunc(text, func(r rune) bool { return r == '+' || r == '>' }) {
					a.all |= mark(part)
				}
				alternatives = append(alternatives, a)
			}
		}
	}
	if len(names) > 64 {
		panic("known: the servers' rules have more names than marks has bits")
	}
	return alternatives, names
})

func marksOf(function string) (m marks) {
	_, names := compiled()
	for i, n := range names {
		if n.matches(function) {
			m |= 1 << i
		}
	}
	return m
}

func match(s stack.Stack, entry bool) (Role, *Server) {
	var present marks
	for _, f := range s {
		present |= factsOf(f.Function).marks
	}
	alternatives, _ := compiled()
	for _, a := range alternatives {
		if (a.role >= Connection) == entry && present&a.all == a.all && (a.caller == 0 || callsDirectly(s, a.caller, a.callee)) {
			return a.role, a.server
		}
	}
	return NoRole, nil
}

func callsDirectly(s stack.Stack, caller, callee marks) bool {
	for i := 1; i < len(s); i++ {
		if factsOf(s[i].Function).marks&caller != 0 && factsOf(s[i-1].Function).marks&callee != 0 {
			return true
		}
	}
	return false
}
