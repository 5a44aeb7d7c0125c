// Scanner lends three antivirus sessions from a pool built on sync.Cond.
package main

import (
	"net/http"
	"slices"
	"sync"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type pool struct {
	returned *sync.Cond
	idle     []string
}

func (p *pool) borrow() string {
	p.returned.L.Lock()
	defer p.returned.L.Unlock()
	for len(p.idle) == 0 {
		p.returned.Wait()
	}
	session := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return session
}

func (p *pool) giveBack(session string) {
	p.returned.L.Lock()
	defer p.returned.L.Unlock()
	p.idle = append(p.idle, session)
	p.returned.Signal()
}

func scan(sessions *pool) error {
	session := sessions.borrow()
	defer sessions.giveBack(session)
	return backend.Call(session)
}

func main() {
	daemon := backend.Start() + "/?ms=12"
	sessions := &pool{sync.NewCond(new(sync.Mutex)), slices.Repeat([]string{daemon}, 3)}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		service.Failed(w, scan(sessions))
	})
}
