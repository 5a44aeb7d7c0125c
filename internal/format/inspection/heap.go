package inspection

import "time"

// A Heap says what keeps memory alive. Sizes are in bytes, rounded up to the
// allocator's size classes as the runtime's own figures are.
//
// Each reachable object counts once, under the first path found to it. Globals
// and the main goroutine are walked first, then other goroutines by ID,
// then timers, then pointers of unknown type, then finalizers and the runtime.
type Heap struct {
	// Reachable is what the walk found, and the sum of the tree. It equals the
	// holders' bytes plus Scattered.
	Reachable int64 `json:"reachable"`
	Objects   int64 `json:"objects"`
	Scattered int64 `json:"scattered"` // under paths too small to list as holders

	// Allocated is Reachable plus the garbage that awaits collection.
	Allocated int64 `json:"allocated"`
	// Live is the runtime's own figure: what its last collection marked. It is 0
	// if there has been none, or if that is not known.
	Live int64 `json:"live,omitempty"`
	// Remainder is Live less Reachable, if there is a Live. It is what has been
	// dropped since that collection began, or if negative what has been gained.
	// A collection marks all that is allocated while it runs, so under load this is large.
	Remainder int64         `json:"remainder,omitempty"`
	SinceGC   time.Duration `json:"since_gc_ns,omitempty"` // 0 if unknown
	Stacks    int64         `json:"stacks"`                // of goroutines, which are in none of the above

	Holders []Holder `json:"holders"` // largest first
	Tree    []Node   `json:"tree"`    // each node after its parent
}

// A Holder is a place that keeps memory: a node of the tree with all that is
// under it, less any holders there.
type Holder struct {
	// Path joins the steps to its node: main.server.sessions.byID, or
	// main.serve.conns[value].(*main.client).queue. It is unique in one
	// inspection, and the same in the next while the same path is found first.
	Path     string      `json:"path"`
	Node     int         `json:"node"`
	Root     Step        `json:"root"` // Variable, Function, Runtime or, if stripped, Unnamed
	Type     string      `json:"type,omitempty"`
	Declared Declaration `json:"declared,omitzero"`
	Bytes    int64       `json:"bytes"`
	Objects  int64       `json:"objects"`

	// Shape, Count and Entries describe the container that holds the bulk, as in a Node.
	Shape   Shape `json:"shape,omitempty"`
	Count   int64 `json:"count,omitempty"`
	Entries int64 `json:"entries,omitempty"`
	// Spare and Pinned are parts of Bytes, summed over the holder's nodes.
	Spare  int64 `json:"spare,omitempty"`
	Pinned int64 `json:"pinned,omitempty"`

	Sites []Site `json:"sites,omitempty"` // the largest few; none if the program does not sample allocations
}

// A Site is where some of a holder's objects were allocated.
type Site struct {
	Stack   int   `json:"stack"`
	Samples int   `json:"samples"` // of the runtime's, that the holder keeps
	Bytes   int64 `json:"bytes"`   // estimated from them
}

// A Node is one step of a path. All the elements of a container share their nodes.
type Node struct {
	Parent   int         `json:"parent"` // -1 for a root
	Step     Step        `json:"step"`
	Name     string      `json:"name"`
	Type     string      `json:"type,omitempty"`
	Declared Declaration `json:"declared,omitzero"`

	// Bytes and Objects include the node's children. Children too small to keep are left out of the tree.
	Bytes   int64 `json:"bytes"`
	Objects int64 `json:"objects"`

	Shape   Shape `json:"shape,omitempty"`
	Count   int64 `json:"count,omitempty"`   // values at this step that keep something: 16 for the maps of 16 shards
	Entries int64 `json:"entries,omitempty"` // in all of them, if they are containers and their types are known
	// Spare is capacity beyond the length of slices here. That includes what is
	// left of a large buffer that was cut to buf[:n].
	Spare int64 `json:"spare,omitempty"`
	// Pinned is the rest of blocks of which strings, slices or pointers here use
	// under half, and which nothing else keeps.
	Pinned int64 `json:"pinned,omitempty"`
}

// A Step says what a node's name is.
type Step string

// The steps.
const (
	Variable Step = "variable" // a global, with its import path
	Function Step = "function" // the frames of a function, in all goroutines
	Runtime  Step = "runtime"  // runtime.timers, runtime.finalizers, or runtime for its own structures
	Unnamed  Step = "unnamed"  // a global that DWARF does not name, by its offset in the binary's data
	Local    Step = "local"    // a variable of a frame or a closure, or "defer" for piled-up deferred calls
	Field    Step = "field"
	Element  Step = "element" // [], [key] or [value]
	Dynamic  Step = "dynamic" // the type in an interface, or behind a pointer of unknown type
	Closure  Step = "closure" // the function of a func value
)

// Join returns the path that continues from path by one step.
func (s Step) Join(path, name string) string {
	switch s {
	case Local, Field:
		return path + "." + name
	case Dynamic, Closure:
		return path + ".(" + name + ")"
	}
	return path + name
}

// Path returns the path to Tree[i].
func (h *Heap) Path(i int) string {
	if i < 0 {
		return ""
	}
	return h.Tree[i].Step.Join(h.Path(h.Tree[i].Parent), h.Tree[i].Name)
}

// A Shape is a kind of container. Its workings are folded into its one node.
type Shape string

// The shapes.
const (
	Map     Shape = "map"
	Slice   Shape = "slice"
	Array   Shape = "array"
	Buffer  Shape = "channel"
	SyncMap Shape = "sync.Map"
	Pool    Shape = "sync.Pool"
	List    Shape = "list"    // container/list or container/ring
	Context Shape = "context" // a context and its ancestors
	Chain   Shape = "chain"   // a type that leads to more of itself: a linked list, a tree
)
