package cli_test

import (
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func TestWatchPutsLoadOnUntilItEnds(t *testing.T) {
	t.Parallel()
	collecttest.NeedLinux(t)
	address, _ := collecttest.Start(t, collecttest.Service(t))
	var arrivals atomic.Int64
	enough := make(chan struct{})
	url, _ := loadServer(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Key") == "own" && arrivals.Add(1) == 20 {
			close(enough)
		}
	})
	c := newCollector(t, "watch", address, "--no-open", "--load", url, "-c", "1", "-H", "Key: own", "--duration", "2m")
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	<-enough
	_ = c.Process.Signal(os.Interrupt)
	collecttest.WantText(t, &c.wantStatus(t, 0).stderr, "The load made", "0 errors")

	for want, args := range map[string][]string{
		"refused":        {"--load", "http://" + collecttest.FreeAddress(t)},
		"use --duration": {"--load", url, "-n", "5"},
		"add --load URL": {"--rate", "5"},
		"0s or more":     {"--duration", "-1s"},
	} {
		collecttest.WantText(t, &newCollector(t, append([]string{"watch", address, "--no-open"}, args...)...).wantStatus(t, 2).stderr, want)
	}
}
