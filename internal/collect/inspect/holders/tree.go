package holders

import (
	"cmp"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/naming"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// maxNodes bounds the tree. Past it, all but roots count under the deepest node that exists.
const maxNodes = 200_000

// A node is a step of a path, and what is kept there and not further down.
type node struct {
	step
	parent   *node
	children []*node
	declared *inspection.Declaration // of a variable, a function or a closure
	views    []*view

	shape          inspection.Shape
	bytes, objects int64
	count          int64 // values here that were the first to reach something
	entries        int64 // the lengths of its maps, slices and channels
	links          int64 // objects that it was reached again through
	spare, pinned  int64
	blob           bool // its slices' elements hold no pointers

	// These are set once the walk is over.
	totalBytes, totalObjects int64
	holder                   *holder // the nearest at or above it
	index                    int     // in the tree that is kept; 0 if it is left out, and otherwise one more
}

type childKey struct {
	parent *node
	kind   inspection.Step
	name   string
}

// child returns the node that s leads to from parent.
func (w *walker) child(parent *node, s step) *node {
	key := childKey{parent, s.kind, s.name}
	n := w.nodes[key]
	if n == nil {
		if len(w.nodes) >= maxNodes && parent != w.root && s.kind != inspection.Local {
			return parent
		}
		n = &node{step: s, parent: parent}
		w.nodes[key], parent.children = n, append(parent.children, n)
		if s.kind == inspection.Element && parent.typ != nil && parent.typ.Kind == gotype.Array {
			parent.shape = inspection.Array
		}
	}
	return n
}

func (w *walker) declare(parent *node, s step, declared inspection.Declaration) *node {
	n := w.child(parent, s)
	if n != parent && n.declared == nil {
		n.declared = new(declared)
	}
	return n
}

func (n *node) place() naming.Place {
	if n.parent == nil {
		return naming.Place{}
	}
	p := n.parent.place()
	p.Path = n.kind.Join(p.Path, n.name)
	if n.declared != nil {
		p.Declared = *n.declared
	} else if n.kind == inspection.Field {
		p.Declared = naming.Field(p.Declared, n.owner, n.name)
	} else if n.kind == inspection.Local { // captured, so declared in a function around the closure
		p.Declared.Variable, p.Declared.Line = n.name, 0
	}
	return p
}

// A view is a type at a node: where the pointers in values of that type lead in the tree.
type view struct {
	typ   *gotype.Type // nil if unknown
	owner *node        // pays for the memory that the values are in
	node  *node        // has the steps of their fields
	// first says that the values are node's own, and not behind a pointer that node has already counted.
	first bool
	index uint32
	edges []edge
}

// An edge is a slot of a view, with what following it has led to.
type edge struct {
	*slot
	view    *view
	node    *node // nil until something is reached through it
	next    target
	dynamic map[uint64]*target // by type word, function, or kind of trie node
}

// A target is where the objects that an edge reaches go.
type target struct {
	typ    *gotype.Type
	view   *view
	folded bool // into a view further up
}

func (w *walker) nodeOf(e *edge) *node {
	if e.node == nil {
		e.node = e.view.node
		for _, s := range e.steps {
			e.node = w.child(e.node, s)
		}
		e.node.shape = cmp.Or(e.node.shape, e.shape)
	}
	return e.node
}

// counts reports whether reaching something through e is news for its node.
func (e *edge) counts() bool { return e.view.first || len(e.steps) > 0 }

// viewAt returns the view of values of type t that owner pays for and whose steps are under n.
func (w *walker) viewAt(owner, n *node, t *gotype.Type, first bool) *view {
	for _, v := range owner.views {
		if v.node == n && v.first == first && (v.typ == t || v.typ != nil && t != nil && v.typ.Same(t)) {
			return v
		}
	}
	v := &view{typ: t, owner: owner, node: n, first: first, index: uint32(len(w.views))}
	if t != nil {
		plan := w.planOf(t)
		v.edges = make([]edge, len(plan))
		for i := range plan {
			v.edges[i] = edge{slot: &plan[i], view: v}
		}
	}
	w.views, owner.views = append(w.views, v), append(owner.views, v)
	return v
}

// targetAt returns where objects of type t go that are reached at owner: as its elements, or as what it points to.
//
// A type that leads straight to more of itself folds into the view that it has
// further up. One that comes back by way of a map or another struct does so only
// the second time, so that a server's map of peers is not taken for a chain of servers.
func (w *walker) targetAt(owner *node, t *gotype.Type, elements bool) target {
	if len(w.planOf(t)) == 0 {
		return target{typ: t, view: w.viewAt(owner, owner, t, false)}
	}
	straight, again := true, (*view)(nil)
	for n := owner.parent; n != nil; n = n.parent {
		for _, v := range n.views {
			if v.typ == nil || !v.typ.Same(t) || (v.node != n) != elements || v.first != elements {
				continue
			} else if straight || again != nil {
				v = cmp.Or(again, v)
				v.owner.shape = cmp.Or(v.owner.shape, inspection.Chain)
				return target{t, v, true}
			}
			again = v
			break
		}
		for _, v := range n.views {
			straight = straight && (v.typ == nil || v.typ.Kind != gotype.Struct)
		}
	}
	if elements {
		return target{typ: t, view: w.viewAt(owner, w.child(owner, element("[]", t)), t, true)}
	}
	return target{typ: t, view: w.viewAt(owner, owner, t, false)}
}
