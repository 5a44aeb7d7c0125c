package holders

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

const (
	// A holder has at least a thousandth of the heap, and at least minHolder bytes.
	holderShare, minHolder = 1000, 16 << 10
	// few is the most containers of one path that still count as places of their own, such as shards.
	few = 8
	// maxKept bounds the tree that is saved, and maxSites the sites of a holder.
	maxKept, maxSites = 5000, 5
)

type holder struct {
	inspection.Holder
	node  *node
	sites map[int]*inspection.Site // by stack
}

func (w *walker) summarise(stackOf func(bucket int) int) inspection.Heap {
	all := w.root.total(nil)
	h := inspection.Heap{
		Reachable: w.root.totalBytes, Objects: w.root.totalObjects, Allocated: int64(w.Allocated),
		Live: int64(w.Live), SinceGC: w.SinceGC, Stacks: int64(w.StackBytes), Holders: []inspection.Holder{},
	}
	if h.Live != 0 {
		h.Remainder = h.Live - h.Reachable
	}
	c := chooser{least: max(h.Reachable/holderShare, minHolder)}
	for _, root := range w.root.children {
		h.Scattered += c.choose(root, surroundings{scale: 1})
	}
	w.root.assign(nil)
	w.samples.join(w.Snapshot, stackOf)

	// The largest nodes are kept, and a parent is at least as large as its child.
	slices.SortFunc(all, func(a, b *node) int { return cmp.Compare(b.totalBytes, a.totalBytes) })
	least := int64(1)
	if len(all) > maxKept {
		least = min(all[maxKept].totalBytes+1, c.least)
	}
	h.Tree = w.root.flatten([]inspection.Node{}, max(least, 1))

	for _, each := range c.holders {
		h.Holders = append(h.Holders, each.describe(&h))
	}
	slices.SortFunc(h.Holders, func(a, b inspection.Holder) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Path, b.Path))
	})
	return h
}

// total completes the figures of n and those under it, and appends them to all.
func (n *node) total(all []*node) []*node {
	n.totalBytes, n.totalObjects = n.bytes, n.objects
	var values int64
	for _, child := range n.children {
		all = child.total(all)
		n.totalBytes += child.totalBytes
		n.totalObjects += child.totalObjects
		values = max(values, child.count)
	}
	switch n.shape {
	case inspection.SyncMap, inspection.Pool:
		n.entries = values
	case inspection.Array:
		n.entries = max(n.entries, values)
	case inspection.List, inspection.Context, inspection.Chain:
		n.entries = n.links + n.count
	}
	if n.count == 0 && n.shape == "" { // a struct within another
		n.count = values
	} else if n.count == 0 {
		n.count = max(n.parent.count, 1)
	}
	slices.SortStableFunc(n.children, func(a, b *node) int { return cmp.Compare(b.totalBytes, a.totalBytes) })
	return append(all, n)
}

// A chooser picks the nodes that are worth naming as holders.
type chooser struct {
	least   int64
	holders []*holder
}

// surroundings are what is above a node.
type surroundings struct {
	container *node // the nearest
	scale     int64 // the goroutines that have the variable at the start of the path
}

// choose picks the holders at and under n, deepest first, and returns the bytes that they leave.
func (c *chooser) choose(n *node, around surroundings) (rest int64) {
	if n.totalBytes < c.least {
		return n.totalBytes
	}
	inner := around
	if n.parent.kind == inspection.Function {
		inner.scale = max(n.count, 1)
	}
	if n.shape != "" {
		inner.container = n
	}
	rest = n.bytes
	for _, child := range n.children {
		rest += c.choose(child, inner)
	}
	if rest < c.least || !n.standsAlone(around) {
		return rest
	}
	n.holder = &holder{node: n, sites: map[int]*inspection.Site{}}
	c.holders = append(c.holders, n.holder)
	return 0
}

// standsAlone reports whether n is a place of its own, and not a part of each of a container's many elements.
func (n *node) standsAlone(around surroundings) bool {
	switch parent := n.parent.kind; {
	case parent == "" || parent == inspection.Function || parent == inspection.Runtime || parent == inspection.Unnamed:
		return true
	case n.kind != inspection.Field && n.kind != inspection.Local:
		// Only a variable or a field can be found in the source, unless the path has had none.
		return around.container == nil && n.count <= 1 && n.kind == inspection.Dynamic && n.shape != "" && n.parent.typ == nil
	case n.count <= around.scale:
		return true
	case n.shape == "" || n.blob:
		return false
	case n.count <= few*around.scale:
		return true
	}
	// Many shards, each of which has more entries still.
	return around.container != nil && n.entries/n.count >= n.count && n.totalBytes >= around.container.totalBytes/4*3
}

// assign gives each node to the nearest holder.
func (n *node) assign(nearest *holder) {
	if n.holder = cmp.Or(n.holder, nearest); n.holder != nil {
		n.holder.Bytes += n.bytes
		n.holder.Objects += n.objects
		n.holder.Spare += n.spare
		n.holder.Pinned += n.pinned
	}
	for _, child := range n.children {
		child.assign(n.holder)
	}
}

func (n *node) flatten(tree []inspection.Node, least int64) []inspection.Node {
	for _, child := range n.children {
		if child.totalBytes < least {
			break
		}
		out := inspection.Node{
			Parent: n.index - 1, Step: child.kind, Name: child.name, Bytes: child.totalBytes, Objects: child.totalObjects,
			Shape: child.shape, Count: child.count, Entries: child.entries, Spare: child.spare, Pinned: child.pinned,
		}
		if child.kind == inspection.Dynamic {
			out.Type = child.name
		} else if child.typ != nil {
			out.Type = child.typ.Short()
		}
		if child.kind != inspection.Element && child.kind != inspection.Dynamic {
			out.Declared = child.place().Declared
		}
		tree = append(tree, out)
		child.index = len(tree)
		tree = child.flatten(tree, least)
	}
	return tree
}

func (h *holder) describe(heap *inspection.Heap) inspection.Holder {
	out, place := h.Holder, h.node.place()
	out.Path, out.Declared, out.Node = place.Path, place.Declared, h.node.index-1
	out.Type = heap.Tree[out.Node].Type
	for n := h.node; n.parent != nil; n = n.parent {
		out.Root = n.kind
	}
	// The container may be a step further on, as in an interface.
	bulk := h.node
	for bulk.shape == "" && len(bulk.children) > 0 && bulk.children[0].holder == h && bulk.children[0].count <= 1 &&
		2*bulk.children[0].totalBytes > h.Bytes {
		bulk = bulk.children[0]
	}
	if out.Shape, out.Count = bulk.shape, h.node.count; bulk.shape != "" {
		out.Entries = bulk.entries
	}
	for _, stack := range slices.Sorted(maps.Keys(h.sites)) {
		out.Sites = append(out.Sites, *h.sites[stack])
	}
	slices.SortStableFunc(out.Sites, func(a, b inspection.Site) int { return cmp.Compare(b.Bytes, a.Bytes) })
	out.Sites = out.Sites[:min(len(out.Sites), maxSites)]
	return out
}

// samples joins the heap profiler's samples to the nodes that keep their objects.
type samples struct {
	buckets map[uint64]int // by slot
	kept    map[keptSample]int
}

type keptSample struct {
	node   *node
	bucket int
}

func newSamples(s *snapshot.Snapshot) samples {
	all := samples{map[uint64]int{}, map[keptSample]int{}}
	for _, sample := range s.Samples {
		if s.IsObject(sample.Object) {
			object, _ := s.Find(sample.Object).Object(sample.Object)
			all.buckets[object.Slot] = sample.Bucket
		}
	}
	return all
}

func (all *samples) keep(slot uint64, n *node) {
	if bucket, ok := all.buckets[slot]; ok {
		all.kept[keptSample{n, bucket}]++
	}
}

func (all *samples) join(s *snapshot.Snapshot, stackOf func(bucket int) int) {
	byBucket := func(a, b keptSample) int { return cmp.Compare(a.bucket, b.bucket) }
	for _, key := range slices.SortedFunc(maps.Keys(all.kept), byBucket) {
		h := key.node.holder
		if h == nil {
			continue
		}
		stack, size := stackOf(key.bucket), s.Buckets[key.bucket].Size
		if h.sites[stack] == nil {
			h.sites[stack] = &inspection.Site{Stack: stack}
		}
		h.sites[stack].Samples += all.kept[key]
		h.sites[stack].Bytes += int64(float64(all.kept[key]) * float64(size) * s.Weight(size))
	}
}
