package report

// A WaitGraph is who waits for whom in one deadlock.
type WaitGraph struct {
	Nodes []WaitNode `json:"nodes"`
	Edges []WaitEdge `json:"edges"`
}

// A WaitNode is the goroutines that have one stack.
type WaitNode struct {
	Frame
	Count int    `json:"count"`
	Doing string `json:"doing"` // "waits for Store.mu"
	// Part is "cycle", "cause" where the waiting ends, or "victim".
	Part string `json:"part"`
	// Depth is the number of waits between it and the cycle or the cause.
	Depth int `json:"depth"`
}

// A WaitEdge says that one node waits for another. Both are positions in Nodes.
type WaitEdge struct {
	From    int    `json:"from"`
	To      int    `json:"to"`
	Label   string `json:"label"` // "locked at store.go:31"
	Cycle   bool   `json:"cycle,omitempty"`
	Guessed bool   `json:"guessed,omitempty"` // from the stacks, for want of source
}
