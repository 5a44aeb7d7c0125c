package known

import (
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

func calls(functions string) stack.Stack {
	var s stack.Stack
	for name := range strings.FieldsSeq(functions) {
		f := stack.Frame{Function: name, File: "/src/main.go"}
		if !strings.HasPrefix(name, "main.") {
			f.File = "/mod/" + f.Package() + "@v1.0.0/x.go"
		}
		s = append(s, f)
	}
	return s
}

func TestTheCallSiteIsTheApplicationsLine(t *testing.T) {
	const read = "internal/poll.(*FD).Read net.(*conn).Read "
	for functions, want := range map[string]string{
		read + "github.com/lib/pq.(*conn).query database/sql.(*DB).QueryContext main.customerName main.recent":                    "main.customerName",
		read + "example.com/odd/driver.read database/sql.ctxDriverQuery database/sql.(*DB).Query main.price":                      "main.price",
		read + "example.com/unheard/of.(*Cache).Lookup main.(*Users).Get main.serve":                                              "main.(*Users).Get",
		read + "main.(*client).do main.getJSON main.stockOf main.table":                                                           "main.stockOf",
		read + "main.(*Client).Counts main.followers main.serve":                                                                  "main.followers",
		read + "database/sql.(*DB).Query main.all[...] main.recent main.serve":                                                    "main.recent",
		read + "google.golang.org/grpc.invoke main.withDeadline google.golang.org/grpc.(*ClientConn).Invoke main.rate main.serve": "main.rate",
		read + "main.fetch net/http.HandlerFunc.ServeHTTP main.logged.func1":                                                      "main.fetch",
		read + "gorm.io/gorm.(*DB).Find.func1 main.timed gorm.io/gorm.(*DB).Find main.orders main.serve":                          "main.orders",
		read + "gorm.io/gorm.(*DB).Find main.pay.func1 gorm.io/gorm.(*DB).Transaction main.pay main.serve":                        "main.pay.func1",
	} {
		s := calls(functions)
		if i := CallSite(s, stack.Program{}); i < 0 || s[i].Function != want {
			t.Errorf("frame %d of %s, want %s", i, functions, want)
		}
	}
	if i := CallSite(calls(read+"net/http.(*persistConn).readLoop"), stack.Program{}); i >= 0 {
		t.Errorf("frame %d of a stack without an application", i)
	}
}

func TestRoles(t *testing.T) {
	const serve, fast = " net/http.(*conn).serve", " github.com/valyala/fasthttp.(*Server).serveConn"
	for functions, want := range map[string]Role{
		"net/http.(*connReader).Read bufio.(*Reader).Peek" + serve:                         Idle,
		"net/http.(*connReader).Read main.upload net/http.serverHandler.ServeHTTP" + serve: Serves,
		"net/http.checkConnErrorWriter.Write net/http.(*response).finishRequest" + serve:   Replies,
		"bufio.(*Reader).Peek" + fast:                                                      Idle,
		"bufio.(*Reader).Peek main.readBackend" + fast:                                     Serves,
		"time.Sleep main.main": NoRole,
	} {
		if got, _ := RoleOf(calls(functions)); got != want {
			t.Errorf("%s: role %d, want %d", functions, got, want)
		}
	}
}
