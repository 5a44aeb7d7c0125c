package probe_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/probe"
)

func TestHeat(t *testing.T) {
	if probe.Heat(1000, time.Second) != "" || !strings.Contains(probe.Heat(100_000, time.Second), "100,000 calls a second") {
		t.Error("want a warning at 100,000 calls a second, and none at 1,000")
	}
}
