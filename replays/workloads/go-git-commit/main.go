// A wiki of 200 pages kept in git. A request edits five and commits all that changed.
package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"

	"example.com/app/service"
)

type wiki struct {
	mu   sync.Mutex
	tree *git.Worktree
}

func write(page int) error {
	text := strings.Repeat("Some words about this page.\n", 70) + time.Now().String()
	return os.WriteFile(filepath.Join(service.Dir, "pages", fmt.Sprint(page, ".md")), []byte(text), 0o644)
}

func options() *git.CommitOptions {
	return &git.CommitOptions{All: true, Author: &object.Signature{Name: "wiki", Email: "wiki@example.com", When: time.Now()}}
}

func seed() {
	tree := service.Must(service.Must(git.PlainInit(service.Dir, false)).Worktree())
	service.Check(os.Mkdir(filepath.Join(service.Dir, "pages"), 0o755))
	for page := range 200 {
		service.Check(write(page))
	}
	service.Must(tree.Add("pages"))
	service.Must(tree.Commit("Start", options()))
}

func (k *wiki) save(w http.ResponseWriter, _ *http.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for page := range 5 {
		if err := write(page); err != nil {
			service.Reply(w, nil, err)
			return
		}
	}
	hash, err := k.tree.Commit("Edit", options())
	service.Reply(w, hash.String(), err)
}

func routes(mux *http.ServeMux) {
	k := &wiki{tree: service.Must(service.Must(git.PlainOpen(service.Dir)).Worktree())}
	mux.HandleFunc("POST /save", k.save)
}

func main() { service.Main(service.Workload{Seed: seed, Routes: routes}) }
