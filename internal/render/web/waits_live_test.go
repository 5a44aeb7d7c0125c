//go:build live

package web_test

import (
	"path/filepath"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

func TestGoroutinesDrawsTheCycle(t *testing.T) {
	capture := filepath.Join(testenv.Root(), "internal", "app", "diagnosis", "testdata", "verdicts", "deadlock.lagwhy")
	urls := []string{serve(t, capture), savePage(t, "analyze", capture)}
	eachBrowser(t, func(b browser) {
		for _, url := range urls {
			b.open(url)
			b.click(".finding .button.primary")
			b.sees(".waits", "In the cycle", "main.(*lobby).recount", "main.(*lobby).join", "Victim", "63 goroutines")
			b.until(`document.querySelectorAll('.waits .party.cycle').length == 2 && document.querySelectorAll('.waits .arrow.cycle').length == 2`)
		}
	})
}
