package collect

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func TestCtrlCDoesNotWaitForAFrozenTarget(t *testing.T) {
	t.Parallel()
	var frozen, abandoned atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if frozen.Load() {
			<-r.Context().Done()
		}
		http.NotFound(w, r)
	}))
	defer server.Close()
	target, err := NewTarget(server.URL, Access{})
	if err != nil {
		t.Fatal(err)
	}
	if target.isSilent(time.Minute) {
		t.Error("a refusal was taken for silence")
	}
	frozen.Store(true)
	if target.Grace(func() { abandoned.Store(true) }); !abandoned.Load() {
		t.Error("the target is still waited for")
	}
}
