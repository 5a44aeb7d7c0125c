// Package tracked stands in for sync, with locks that know which lines hold them.
package tracked

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
)

type (
	Cond      = sync.Cond
	Locker    = sync.Locker
	Map       = sync.Map
	Once      = sync.Once
	Pool      = sync.Pool
	WaitGroup = sync.WaitGroup
	Mutex     = RWMutex
)

var NewCond = sync.NewCond

var (
	books   sync.Mutex
	waiters = map[*RWMutex]int{}
)

// Holders returns the lines that took the locks for which goroutines now wait.
func Holders() string {
	books.Lock()
	defer books.Unlock()
	var lines []string
	for lock, count := range waiters {
		for _, h := range lock.holds {
			if count > 0 {
				lines = append(lines, h.line)
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), " ")
}

type RWMutex struct {
	lock  sync.RWMutex
	holds []hold
}

type hold struct{ function, line string }

func caller() hold {
	for skip := 2; ; skip++ {
		pc, file, line, ok := runtime.Caller(skip)
		name := runtime.FuncForPC(pc).Name()
		if !ok || strings.HasPrefix(name, "main.") && !strings.HasSuffix(name, "Lock") && !strings.HasSuffix(name, "Unlock") {
			return hold{name, fmt.Sprint(path.Base(file), ":", line)}
		}
	}
}

func (m *RWMutex) take(lock func()) {
	h := caller()
	books.Lock()
	waiters[m]++
	books.Unlock()
	lock()
	books.Lock()
	waiters[m]--
	m.holds = append(m.holds, h)
	books.Unlock()
}

// give drops the caller's own hold, of which there may be several among readers, or else the last.
func (m *RWMutex) give(unlock func()) {
	function := caller().function
	books.Lock()
	i := slices.IndexFunc(m.holds, func(h hold) bool { return h.function == function })
	if i < 0 {
		i = len(m.holds) - 1
	}
	if i >= 0 {
		m.holds = slices.Delete(m.holds, i, i+1)
	}
	books.Unlock()
	unlock()
}

func (m *RWMutex) Lock()           { m.take(m.lock.Lock) }
func (m *RWMutex) RLock()          { m.take(m.lock.RLock) }
func (m *RWMutex) Unlock()         { m.give(m.lock.Unlock) }
func (m *RWMutex) RUnlock()        { m.give(m.lock.RUnlock) }
func (m *RWMutex) RLocker() Locker { return (*reader)(m) }

type reader RWMutex

func (r *reader) Lock()   { (*RWMutex)(r).RLock() }
func (r *reader) Unlock() { (*RWMutex)(r).RUnlock() }
