package known

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A name in a table stands for a function and its closures. One that ends in ".func"
// stands for the closures alone. "…" at either end stands for any text.
type name string

func (n name) matches(function string) bool {
	if prefix, ok := strings.CutSuffix(string(n), "…"); ok {
		return strings.HasPrefix(function, prefix)
	}
	outer, _, isClosure := strings.Cut(function, ".func")
	if suffix, ok := strings.CutPrefix(string(n), "…"); ok {
		return strings.HasSuffix(outer, suffix)
	}
	return outer == string(n) || (isClosure && strings.HasSuffix(string(n), ".func") && outer == string(n[:len(n)-len(".func")]))
}

// facts are all that the tables say of one function.
type facts struct {
	function string
	traits   Traits
	marks    marks // the names in the servers' rules that it matches
	client   Client
	// foreign says that its name alone shows it to be no application's.
	foreign    bool
	dispatches bool
}

// A program has only so many functions, and stacks repeat them without end. learned holds
// the facts of each that has been asked about, and recent spares most questions its hashing.
var (
	learned sync.Map
	recent  [4096]atomic.Pointer[facts]
)

func factsOf(function string) *facts {
	slot := len(function)
	for i := len(function) - 1; i >= max(len(function)-6, 0); i-- {
		slot = slot*31 + int(function[i])
	}
	cached := &recent[uint(slot)%uint(len(recent))]
	if f := cached.Load(); f != nil && f.function == function {
		return f
	}
	f, ok := learned.Load(function)
	if !ok {
		named := stack.Frame{Function: strings.Clone(function)}
		fresh := &facts{function: named.Function, traits: traitsOf(function), marks: marksOf(function), client: clientOf(function), dispatches: dispatches(named)}
		fresh.foreign = function == "" || fresh.client != NoClient || named.Standard() || named.Wrapper()
		f, _ = learned.LoadOrStore(fresh.function, fresh)
	}
	cached.Store(f.(*facts))
	return f.(*facts)
}
