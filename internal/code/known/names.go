package known

import (
	"strings"
	"sync"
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
	traits Traits
	marks  marks // the names in the servers' rules that it matches
	client Client
}

// learned holds the facts of each function that has been asked about. A program
// has only so many functions, and stacks repeat them without end.
var learned sync.Map

func factsOf(function string) *facts {
	if f, ok := learned.Load(function); ok {
		return f.(*facts)
	}
	f := &facts{traits: traitsOf(function), marks: marksOf(function), client: clientOf(function)}
	learned.Store(strings.Clone(function), f)
	return f
}
