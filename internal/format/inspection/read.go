package inspection

import (
	"encoding/json"
	"fmt"
	"io"
)

// Write writes in as JSON.
func (in *Inspection) Write(w io.Writer) error { return json.NewEncoder(w).Encode(in) }

// Read reads what Write wrote. Every index in the result is in range, and the tree has no cycle.
func Read(r io.Reader) (*Inspection, error) {
	in := new(Inspection)
	if err := json.NewDecoder(r).Decode(in); err != nil {
		return nil, fmt.Errorf("is a damaged inspection: %w", err)
	}
	if what := in.dangling(); what != "" {
		return nil, fmt.Errorf("is a damaged inspection: it refers to %s that it does not have", what)
	}
	return in, nil
}

// Redact copies an inspection, and leaves out anything else that is in r.
func Redact(w io.Writer, r io.Reader) error {
	in, err := Read(r)
	if err != nil {
		return err
	}
	return in.Write(w)
}

// dangling names the first thing that an index fails to lead to.
func (in *Inspection) dangling() (what string) {
	need := func(name string, index, length int) bool {
		if what == "" && (index < 0 || index >= length) {
			what = name
		}
		return what == ""
	}
	for _, frames := range in.Stacks {
		for _, frame := range frames {
			need("a frame", frame, len(in.Frames))
		}
	}
	for _, g := range in.Goroutines {
		if !need("a stack", g.Stack, len(in.Stacks)) {
			break
		}
		for _, wait := range g.Waits {
			need("an object", wait.Object, len(in.Objects))
		}
		for _, mention := range g.Mentions {
			need("an object", mention.Object, len(in.Objects))
			need("a frame", mention.Frame, len(in.Stacks[g.Stack]))
		}
	}
	for i, node := range in.Heap.Tree {
		need("a node", node.Parent+1, i+1)
	}
	for _, holder := range in.Heap.Holders {
		need("a node", holder.Node, len(in.Heap.Tree))
		for _, site := range holder.Sites {
			need("a stack", site.Stack, len(in.Stacks))
		}
	}
	return what
}
