// Package bank takes deposits. After every few hundred it checks its books,
// and in its broken form the first check is the end of all deposits.
package bank

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"
)

const (
	depositsPerAudit = 250
	// filingTime is how long the auditor takes to fetch the last statement.
	filingTime = 200 * time.Millisecond
)

type account struct {
	mu      sync.Mutex
	balance int
}

type ledger struct {
	mu      sync.Mutex
	entries int
	total   int
}

type bank struct {
	savings account
	ledger  ledger
}

// New returns the bank, which serves GET /deposit.
func New(_ context.Context, fixed bool) (http.Handler, error) {
	b := new(bank)
	audit := b.audit
	if fixed {
		audit = b.auditInOrder
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /deposit", func(w http.ResponseWriter, _ *http.Request) {
		entry := b.deposit(10)
		if entry%depositsPerAudit == 0 {
			go audit()
		}
		fmt.Fprintf(w, "entry %d\n", entry)
	})
	return mux, nil
}

func (b *bank) deposit(amount int) (entry int) {
	b.savings.mu.Lock()
	defer b.savings.mu.Unlock()
	b.savings.balance += amount
	return b.ledger.record(amount)
}

func (l *ledger) record(amount int) (entry int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries++
	l.total += amount
	return l.entries
}

func (a *account) read() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.balance
}

// audit reports whether the books balance.
func (b *bank) audit() bool {
	b.ledger.mu.Lock()
	defer b.ledger.mu.Unlock()
	time.Sleep(filingTime)
	return b.savings.read() == b.ledger.total
}

// auditInOrder takes the locks as deposit does, and only once it is ready.
func (b *bank) auditInOrder() bool {
	time.Sleep(filingTime)
	b.savings.mu.Lock()
	defer b.savings.mu.Unlock()
	b.ledger.mu.Lock()
	defer b.ledger.mu.Unlock()
	return b.savings.balance == b.ledger.total
}
