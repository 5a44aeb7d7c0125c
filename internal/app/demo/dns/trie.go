package dns

import "net/netip"

// A trie finds the smallest network that holds an address, one bit at a time.
type trie struct {
	v4, v6    node
	recursive bool
}

type node struct {
	children [2]*node
	place    *place
}

// root returns the node for addr's family, and addr's bits.
func (t *trie) root(addr netip.Addr) (*node, bits) {
	if addr.Is4() {
		var b bits
		*(*[4]byte)(b[:]) = addr.As4()
		return &t.v4, b
	}
	return &t.v6, addr.As16()
}

type bits [16]byte

// at returns a bit, counting from the highest, and 0 past the end.
func (b *bits) at(i int) byte {
	if i >= 8*len(b) {
		return 0
	}
	return b[i/8] >> (7 - i%8) & 1
}

func (t *trie) insert(p *place) {
	n, path := t.root(p.network.Addr())
	for depth := range p.network.Bits() {
		child := &n.children[path.at(depth)]
		if *child == nil {
			*child = new(node)
		}
		n = *child
	}
	n.place = p
}

func (t *trie) decode(addr netip.Addr, result any) bool {
	into := result.(*place)
	root, path := t.root(addr)
	if t.recursive {
		root.descendInto(into, &path)
	} else {
		root.walkInto(into, &path)
	}
	return into.network.IsValid()
}

func (n *node) descendInto(result *place, path *bits) {
	*result = n.descend(path, 0, place{})
}

// descend calls itself for every bit, with copies of a place in each frame. A
// new goroutine's stack is copied to a larger one several times on the way down.
func (n *node) descend(path *bits, depth int, best place) place { // want stack-growth
	if n == nil {
		return best
	}
	if n.place != nil {
		best = *n.place
	}
	return n.children[path.at(depth)].descend(path, depth+1, best) // want stack-growth
}

// walkInto is the fix: a loop, in one small frame.
func (n *node) walkInto(result *place, path *bits) {
	*result = place{}
	for depth := 0; n != nil; depth++ {
		if n.place != nil {
			*result = *n.place
		}
		n = n.children[path.at(depth)]
	}
}
