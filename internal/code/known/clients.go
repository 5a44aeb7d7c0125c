package known

import (
	"slices"
	"strings"
	"unicode"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Client is a kind of library through which an application makes calls.
type Client uint8

// The clients. Helper is a library that only passes calls on, such as a tracer or a semaphore.
const (
	NoClient Client = iota
	Helper
	OtherClient
	HTTP
	GRPC
	Redis
	SQL
)

// clients lists the starts of each kind's function names. A library that is not here is
// still passed over where the user's own module calls it: see CallSite.
var clients = map[Client]string{
	SQL: `database/sql. github.com/lib/pq github.com/jackc/ github.com/go-sql-driver/ github.com/mattn/go-sqlite3
		modernc.org/ github.com/glebarez/ github.com/ncruces/go-sqlite3 github.com/microsoft/go-mssqldb
		github.com/ClickHouse/ gorm.io/ github.com/jinzhu/gorm github.com/jmoiron/sqlx github.com/uptrace/bun
		github.com/go-pg/ xorm.io/ entgo.io/ github.com/Masterminds/squirrel github.com/volatiletech/sqlboiler
		github.com/georgysavva/scany github.com/gobuffalo/pop github.com/go-gorp/ github.com/pocketbase/dbx`,
	Redis: `github.com/redis/ github.com/go-redis/ github.com/gomodule/redigo github.com/valkey-io/ github.com/mediocregopher/radix`,
	GRPC:  `google.golang.org/grpc connectrpc.com/ github.com/grpc-ecosystem/go-grpc- go.etcd.io/etcd/client`,
	HTTP: `net/http.(*Client). net/http.(*Transport). net/http.(*body). golang.org/x/net/http2. github.com/go-resty/
		github.com/hashicorp/go-retryablehttp golang.org/x/oauth2 github.com/valyala/fasthttp.(*HostClient).
		github.com/valyala/fasthttp.(*Client). github.com/valyala/fasthttp.(*transport).`,
	OtherClient: `go.mongodb.org/ github.com/gocql/ github.com/bradfitz/gomemcache github.com/aws/ github.com/elastic/go-elasticsearch
		github.com/IBM/sarama github.com/Shopify/sarama github.com/segmentio/kafka-go github.com/twmb/franz-go
		github.com/nats-io/nats%2ego github.com/rabbitmq/amqp091-go k8s.io/client-go cloud.google.com/go`,
	Helper: `go.opentelemetry.io/ github.com/XSAM/otelsql golang.org/x/sync/ github.com/sony/gobreaker github.com/sourcegraph/conc`,
}

func clientOf(function string) Client {
	for kind, starts := range clients {
		for start := range strings.FieldsSeq(starts) {
			if strings.HasPrefix(function, start) {
				return kind
			}
		}
	}
	return NoClient
}

// Application reports whether f is an application's code, as far as names tell:
// not the standard library, a client library, or what protoc generated.
func Application(f stack.Frame) bool {
	return f.Function != "" && factsOf(f.Function).client == NoClient && !f.Standard() && !f.Wrapper() && !strings.HasSuffix(f.File, ".pb.go")
}

// ClientOf returns the kind of client library that s is in, inside its innermost application frame.
func ClientOf(s stack.Stack) Client {
	kind := NoClient
	for _, f := range s[:max(applicationIndex(s), 0)] {
		kind = max(kind, factsOf(f.Function).client)
	}
	return kind
}

// A Caller is an application's function, and the kind of client that it is calling through.
type Caller struct {
	Function string
	Client   Client
}

// CallerOf returns what the stacks of one call have in common, however deep in a driver they end.
func CallerOf(s stack.Stack) Caller {
	if i := applicationIndex(s); i >= 0 {
		return Caller{s[i].Function, ClientOf(s)}
	}
	return Caller{}
}

// applicationIndex returns the position of the innermost application frame that is outside any driver, or -1.
func applicationIndex(s stack.Stack) int {
	// What a client library calls on the way to a socket is a driver or an interceptor, whoever wrote it.
	from := max(slices.IndexFunc(s, func(f stack.Frame) bool { return OfFunction(f.Function).Any(CallsDriver) }), 0)
	if i := slices.IndexFunc(s[from:], Application); i >= 0 {
		return from + i
	}
	return -1
}

// CallSite returns the position of the frame that makes the call which s is in,
// or -1 if s has no application frame. It is past drivers and client libraries,
// and past the application's own helpers, if their names say nothing of the call.
func CallSite(s stack.Stack, program stack.Program) int {
	i := applicationIndex(s)
	if i < 0 {
		return -1
	}
	mine := Application
	if slices.ContainsFunc(s[i:], func(f stack.Frame) bool { return program.Owns(f) && f.Function != "main.main" && !f.Wrapper() }) {
		mine = func(f stack.Frame) bool { return program.Owns(f) && Application(f) }
	}
	// A client of the application's own that speaks to the socket itself is a driver too.
	site, wire := -1, ClientOf(s) <= Helper
	for ; i < len(s) && (site < 0 || !Dispatches(s[i])); i++ {
		if mine(s[i]) {
			if site = i; !IsCallHelper(s[i]) && (!wire || !onConnection(s[i])) {
				break
			}
		}
	}
	return site
}

// onConnection reports whether f is a method of a type that is named for its connection, and not for what it asks about.
func onConnection(f stack.Frame) bool {
	_, receiver, _ := strings.Cut(stack.Frame{Function: f.Receiver()}.Short(), ".")
	words := Words(receiver)
	return len(words) == 1 && (words[0] == "client" || words[0] == "conn" || words[0] == "connection")
}

// fetchVerbs start the names of the calls of client libraries that wait for a queue's next message.
var fetchVerbs = strings.Fields(`BLMove BLMPop BLPop BRPop BZPop XRead Receive Recv FetchMessage ReadMessage NextMsg Poll WaitForNotification`)

// MayWaitForWork reports whether a wait at s could be a loop's wait for its next piece of work.
// A call is a part of the work, unless it fetches from a queue.
func MayWaitForWork(s stack.Stack) bool {
	if Of(s).Any(Footprint | RoundTrip | PoolWait | Limiter | Dial | Handshake | Process) {
		return false
	}
	i := applicationIndex(s)
	return ClientOf(s) <= Helper || (i > 0 && slices.ContainsFunc(fetchVerbs, func(verb string) bool { return strings.HasPrefix(s[i-1].Base(), verb) }))
}

// callWords say how a call is made, and nothing of what it is for.
var callWords = strings.Fields(`acquire api backend body call client cmd command conn connection context ctx db decode do exec execute
	fetch flush get helper http invoke json line must one perform pool post query raw read receive recv release reply request resp response
	retry round row rows rpc run scan send sql transport trip tripper try tx url with write`)

// IsCallHelper reports whether a function's name, and its type's, are made of such words alone: fetch, (*client).do, getJSON.
// So is a generic function, which is the same for whatever it is asked to fetch.
func IsCallHelper(f stack.Frame) bool {
	name := f.Short()
	if strings.HasSuffix(name, "[...]") {
		return true
	}
	name, _, _ = strings.Cut(name[strings.IndexByte(name, '.')+1:], ".func")
	receiver, method, isMethod := strings.Cut(name, ".")
	isCallWord := func(word string) bool { return slices.Contains(callWords, word) }
	all := func(identifier string) bool {
		return !slices.ContainsFunc(Words(identifier), func(word string) bool { return !isCallWord(word) })
	}
	if !isMethod {
		return all(name)
	}
	// A type of any name may have such a helper. An exported one is a helper only on a client: (*Users).Get says what it gets.
	words := Words(receiver)
	return all(method) && method != "" && (unicode.IsLower(rune(method[0])) || (len(words) > 0 && isCallWord(words[len(words)-1])))
}

// Words splits an identifier into its words, in lower case: getJSONReply is get, json and reply.
func Words(identifier string) []string {
	var words []string
	for _, field := range strings.FieldsFunc(identifier, func(r rune) bool { return !unicode.IsLetter(r) }) {
		letters, start := []rune(field), 0
		for i := 1; i < len(letters); i++ {
			if unicode.IsUpper(letters[i]) && (unicode.IsLower(letters[i-1]) || (i+1 < len(letters) && unicode.IsLower(letters[i+1]))) {
				words, start = append(words, strings.ToLower(string(letters[start:i]))), i
			}
		}
		words = append(words, strings.ToLower(string(letters[start:])))
	}
	return words
}
