// Package retention says who keeps a process's heap, and what each holder gained between two inspections.
package retention

import (
	"cmp"
	"regexp"
	"slices"
	"sync"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/code/syntax"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// A Heap is the holders of one inspection, set beside an earlier one if there is any.
type Heap struct {
	*inspection.Heap
	Holders []Holder // largest first

	Compared bool
	Gain     int64   // in all that is reachable
	Gains    []int64 // of each node of the tree, with its children
}

// A Holder is a place that keeps memory.
type Holder struct {
	inspection.Holder
	// Gain is in bytes, and EntriesGain in the entries of its container and of those directly in that.
	Gain, EntriesGain int64
	Allocated         stack.Samples // bytes, by where they were allocated
	// Owners are the variables and fields that lead to it, nearest first, as far as the root or a closure.
	Owners []syntax.Name
	// InRequest says that it is a variable of requests that have not finished.
	InRequest bool
}

// Name returns the variable or field that the holder is, or the zero Name.
func (h *Holder) Name() syntax.Name { return NameOf(h.Declared) }

// NameOf returns what the source is to be searched for.
func NameOf(d inspection.Declaration) syntax.Name {
	return syntax.Name{Package: d.Package, Type: d.Type, Function: d.Function, Variable: d.Variable, Field: d.Field, File: cmp.Or(d.File, d.Sibling), Line: d.Line}
}

// Of returns the holders of in. earlier may be nil.
func Of(in, earlier *inspection.Inspection) *Heap {
	h := &Heap{Heap: &in.Heap, Compared: earlier != nil, Gains: make([]int64, len(in.Heap.Tree))}
	serving := requestFunctions(in)
	for _, each := range in.Heap.Holders {
		holder := Holder{Holder: each}
		for _, site := range each.Sites {
			holder.Allocated = append(holder.Allocated, stack.Sample{Stack: identities(in.Stack(site.Stack)), Weight: float64(site.Bytes)})
		}
		closed := false
		for i := each.Node; i >= 0; i = h.Tree[i].Parent {
			switch node := h.Tree[i]; node.Step {
			case inspection.Function:
				holder.InRequest = serving[stack.Identity(node.Name)]
			case inspection.Closure:
				closed = true
			case inspection.Variable, inspection.Local, inspection.Field:
				if name := NameOf(node.Declared); !closed && name != holder.Name() {
					holder.Owners = append(holder.Owners, name)
				}
			}
		}
		// What recording keeps is lagwhy's own.
		if !known.IsAgent(each.Path) {
			h.Holders = append(h.Holders, holder)
		}
	}
	if earlier != nil {
		h.compare(&earlier.Heap)
	}
	return h
}

func identities(s stack.Stack) stack.Stack {
	for i := range s {
		s[i].Function = stack.Identity(s[i].Function)
	}
	return s
}

// requestFunctions returns the functions that only goroutines which serve a request are in.
func requestFunctions(in *inspection.Inspection) map[string]bool {
	serving, seen := map[string]bool{}, map[int]bool{}
	for _, g := range in.Goroutines {
		if seen[g.Stack] {
			continue
		}
		seen[g.Stack] = true
		s := identities(in.Stack(g.Stack))
		inRequest := known.InRequest(s)
		for _, frame := range s {
			only, met := serving[frame.Function]
			serving[frame.Function] = inRequest && (only || !met)
		}
	}
	return serving
}

// compare goes by the trees, since a path that was too small to be a holder is still a node.
func (h *Heap) compare(earlier *inspection.Heap) {
	before := map[string]inspection.Node{}
	for i, path := range paths(earlier) {
		before[path] = earlier.Tree[i]
	}
	h.Gain = h.Reachable - earlier.Reachable
	holderAt := map[int]*Holder{}
	for i := range h.Holders {
		holderAt[h.Holders[i].Node] = &h.Holders[i]
	}
	// above has the nearest holder over each node, and bulk the one whose container it may be.
	above, bulk := make([]*Holder, len(h.Tree)), make([]*Holder, len(h.Tree))
	for i, path := range paths(h.Heap) {
		node := h.Tree[i]
		h.Gains[i] = node.Bytes - before[path].Bytes
		if node.Parent >= 0 {
			above[i] = cmp.Or(holderAt[node.Parent], above[node.Parent])
			if node.Step == inspection.Element || node.Step == inspection.Dynamic {
				bulk[i] = bulk[node.Parent]
			}
		}
		if own := holderAt[i]; own != nil {
			if bulk[i], own.Gain = own, h.Gains[i]; above[i] != nil {
				above[i].Gain -= h.Gains[i]
			}
		}
		if bulk[i] != nil {
			bulk[i].EntriesGain = max(bulk[i].EntriesGain, node.Entries-before[path].Entries)
		}
	}
}

func paths(h *inspection.Heap) []string {
	all := make([]string, len(h.Tree))
	for i, node := range h.Tree {
		if node.Parent >= 0 {
			all[i] = all[node.Parent]
		}
		all[i] = node.Step.Join(all[i], node.Name)
	}
	return all
}

// ByGain returns the holders, with the one that gained most first.
func (h *Heap) ByGain() []Holder {
	return slices.SortedStableFunc(slices.Values(h.Holders), func(a, b Holder) int { return cmp.Compare(b.Gain, a.Gain) })
}

// RootOf returns the name of the variable or function that the path to a node starts at.
func (h *Heap) RootOf(i int) string {
	for h.Tree[i].Parent >= 0 {
		i = h.Tree[i].Parent
	}
	return stack.Identity(h.Tree[i].Name)
}

// ShortPath returns the path without the folders of its packages. One that is too long
// for a sentence starts at its last interface's type, or failing that is its declaration.
func (h *Holder) ShortPath() string {
	const longest = 48
	path, name := folders().ReplaceAllString(h.Path, ""), h.Name()
	if len(path) <= longest || name.Package == "" {
		return path
	}
	if end := lastType().FindStringSubmatch(path); end != nil && len(end[1]+end[2]) <= longest {
		return end[1] + end[2]
	}
	return folders().ReplaceAllString(name.String(), "")
}

var (
	folders  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w.~%-]+/)+`) })
	lastType = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.\(\*(\w+\.\w+)\)(\.[^()]+)$`) })
)
