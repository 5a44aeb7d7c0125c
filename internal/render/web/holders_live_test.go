//go:build live

package web_test

import "testing"

func TestHoldersOnTheMemoryPage(t *testing.T) {
	b, grown := newBrowser(t), grownSessions(t)
	for _, url := range []string{serve(t, grown), savePage(t, "analyze", grown)} {
		b.open(url)
		b.show("memory")
		b.sees("main", "Who keeps the heap", "+20 MB since the first inspection", "grew or is new")
		b.sees("#holder", "main.server.<b>byID", "30 MB")
	}
}
