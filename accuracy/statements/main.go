// Statements hands memory back to the system after each statement that it
// renders.
package main

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"strconv"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type account struct {
	owner   string
	entries []int
}

func render(a *account) ([]byte, error) {
	defer debug.FreeOSMemory()
	return json.Marshal(map[string]any{"owner": a.owner, "entries": a.entries})
}

func main() {
	accounts := make([]*account, 60_000)
	for i := range accounts {
		accounts[i] = &account{"customer " + strconv.Itoa(i), rand.Perm(8)}
	}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if text, err := render(accounts[rand.IntN(len(accounts))]); !service.Failed(w, err) {
			_, _ = w.Write(text)
		}
	})
}
