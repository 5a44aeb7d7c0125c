package diagnosis

import (
	"bytes"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

// This file holds programs that hang or crash. The test binary runs one in place of its tests, and prints
// the runtime's own dump. A line that a finding must show ends in "want" and the names of the programs.

const programVariable = "LAGWHY_TEST_HANG"

func init() {
	program := hangPrograms[os.Getenv(programVariable)]
	if program == nil {
		return
	}
	go program()
	for dump := make([]byte, 1<<20); ; {
		time.Sleep(time.Millisecond)
		text := dump[:runtime.Stack(dump, true)]
		if !bytes.Contains(text, []byte("[runnable")) && !bytes.Contains(text, []byte("[sleep")) {
			os.Stderr.Write(text)
			os.Exit(0)
		}
	}
}

// pause lets the other goroutines get as far as they can.
func pause() {
	for dump := make([]byte, 1<<20); bytes.Contains(dump[:runtime.Stack(dump, true)], []byte("[runnable]")); {
		runtime.Gosched()
	}
}

type vault struct {
	mu     sync.Mutex
	index  sync.RWMutex
	ledger *ledger
	events chan int
	ready  *sync.Cond
	closed bool
}

type ledger struct {
	sync.Mutex
	vault *vault
}

func newVault() *vault {
	v := &vault{events: make(chan int)}
	v.ledger, v.ready = &ledger{vault: v}, sync.NewCond(&v.mu)
	return v
}

var hangPrograms = map[string]func(){
	"opposite": func() {
		v, both := newVault(), barrier()
		go v.deposit(both)
		go v.ledger.audit(both)
		pause()
		for range 3 {
			go v.peek()
		}
	},
	"transfer": func() {
		a, b, both := newVault(), newVault(), barrier()
		for _, pair := range [][2]*vault{{a, b}, {b, a}} {
			go transfer(pair[0], pair[1], both)
		}
	},
	// The same lines, but the second lock's holder is only waiting for a third.
	"ordered": func() {
		a, b := newVault(), newVault()
		go b.linger()
		pause()
		go transfer(a, b, func() {})
	},
	"twice":  func() { newVault().reopen() },
	"helper": func() { newVault().sweep() },
	"reader": func() { newVault().search() },
	"send": func() {
		v := newVault()
		go v.publish()
		pause()
		go v.consume()
	},
	"leak": func() {
		v := newVault()
		v.closed = true
		v.tryClose()
		v.peek()
	},
	"recovered": func() {
		l := newVault().ledger
		func() {
			defer func() { _ = recover() }()
			l.post(nil)
		}()
		l.post(new(int))
	},
	"senders": func() {
		v := newVault()
		go func() { v.events <- 1 }() // want senders
	},
	"workers-gone": func() {
		var group sync.WaitGroup
		group.Add(1)
		group.Wait() // want workers-gone
	},
	"idle": func() {
		v, ids := newVault(), make(chan int)
		go v.await()
		go func() {
			for id := 0; ; id++ {
				ids <- id
			}
		}()
		var group sync.WaitGroup
		group.Go(v.consume)
		group.Wait()
	},

	"nil-map": func() {
		defer func() { panic(recover()) }()
		newVault().count(nil)
	},
	"overflow": func() {
		debug.SetMaxStack(1 << 16)
		newVault().depth()
	},
	"unlocked": func() { newVault().mu.Unlock() }, // want unlocked
}

// barrier returns a function that returns once two goroutines have called it.
func barrier() func() {
	var both sync.WaitGroup
	both.Add(2)
	return func() { both.Done(); both.Wait() }
}

func (v *vault) deposit(then func()) {
	v.mu.Lock() // want opposite
	defer v.mu.Unlock()
	then()
	v.ledger.Lock() // want opposite
	defer v.ledger.Unlock()
}

func (l *ledger) audit(then func()) {
	l.Lock() // want opposite
	defer l.Unlock()
	then()
	l.vault.mu.Lock() // want opposite
	defer l.vault.mu.Unlock()
}

func (v *vault) peek() bool {
	v.mu.Lock() // want twice helper leak
	defer v.mu.Unlock()
	return v.closed
}

func transfer(from, to *vault, then func()) {
	from.mu.Lock() // want transfer
	defer from.mu.Unlock()
	then()
	to.mu.Lock() // want transfer
	defer to.mu.Unlock()
}

func (v *vault) linger() {
	v.mu.Lock()
	defer v.mu.Unlock()
	r, w, _ := os.Pipe()
	defer w.Close()
	_, _ = r.Read(make([]byte, 1))
}

func (v *vault) reopen() {
	v.mu.Lock() // want twice
	defer v.mu.Unlock()
	v.closed = !v.peek()
}

func (v *vault) lockAll() func() {
	v.mu.Lock()
	return v.mu.Unlock
}

func (v *vault) sweep() {
	defer v.lockAll()() // want helper
	v.peek()
}

func (v *vault) search() {
	v.index.RLock() // want reader
	defer v.index.RUnlock()
	go func() {
		v.index.Lock() // want reader
		defer v.index.Unlock()
	}()
	pause()
	v.lookUp()
}

func (v *vault) lookUp() {
	v.index.RLock() // want reader
	defer v.index.RUnlock()
}

func (v *vault) publish() {
	v.mu.Lock() // want send
	defer v.mu.Unlock()
	v.events <- 1 // want send
}

func (v *vault) consume() {
	for !v.peek() {
		<-v.events // want send
	}
}

func (v *vault) tryClose() {
	v.mu.Lock() // want leak
	if v.closed {
		return // want leak
	}
	v.closed = true
	v.mu.Unlock()
}

func (l *ledger) post(total *int) {
	l.Lock() // want recovered
	*total++
	l.Unlock()
}

func (v *vault) await() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for !v.closed {
		v.ready.Wait()
	}
}

func (v *vault) count(counts map[bool]int) {
	counts[v.closed]++ // want nil-map
}

func (v *vault) depth() int {
	if v.closed {
		return 0
	}
	return 1 + v.ledger.vault.depth() // want overflow
}
