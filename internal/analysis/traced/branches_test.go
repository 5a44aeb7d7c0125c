package traced

import (
	"reflect"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

func TestARequestKeepsTheBranchesThatFinishedEarly(t *testing.T) {
	s := newScript()
	request := s.request()
	quick, library := s.at(1).spawn(request, "main.serve"+handlerOf, "main.serve.func1"), s.spawn(request, "main.serve"+handlerOf, "net/http.(*Transport).dialConnFor")
	s.block(quick, "sleep", "time.Sleep main.prices main.serve.func1")
	s.add(exectrace.Event{Kind: exectrace.GoDestroy, G: library})
	s.at(4).wake(quick, 0, "")
	s.add(exectrace.Event{Kind: exectrace.GoDestroy, G: quick})
	s.at(9).reply(request)
	s.block(request, "network", idleRead)
	s.at(20).wake(request, 0, "")
	s.syscall(request, "syscall.read main.serve"+handlerOf)
	s.at(40).reply(request)

	requests := s.analyze(t).Requests
	want := []critpath.Branch{{Goroutine: uint64(quick), At: s.Stack(s.stack("time.Sleep main.prices main.serve.func1")), Start: time.Millisecond, End: 4 * time.Millisecond}}
	if len(requests) != 2 || !reflect.DeepEqual(requests[0].Branches, want) || len(requests[1].Branches) > 0 {
		t.Fatalf("got %+v and %+v, want only the first to have %+v", requests[0], requests[len(requests)-1], want)
	}
}
