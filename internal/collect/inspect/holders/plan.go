package holders

import (
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// A slot is a pointer in a type: where it is, how to follow it, and the steps that it adds to a path.
type slot struct {
	offset uint64
	action action
	typ    *gotype.Type // of the value there
	steps  []step
	shape  inspection.Shape // of the library's container that it is part of, if any
	inside bool             // it is part of some library type's workings
}

type action uint8

const (
	followPointer action = iota
	followString
	followSlice
	followMap
	followChannel
	followFunc
	followInterface
	followUnknown
	followTrieNode
	scanArray // one too long to list
)

// A step leads from a node to one of its children.
type step struct {
	kind  inspection.Step
	name  string
	typ   *gotype.Type // of the child
	owner *gotype.Type // of a field
}

// workings are the library's containers, by package or by type. Their fields add nothing to a path.
var workings = map[string]inspection.Shape{
	"sync.Map": inspection.SyncMap, "internal/sync": inspection.SyncMap, "internal/concurrent": inspection.SyncMap,
	"sync.Pool": inspection.Pool, "sync": "", "sync/atomic": "",
	"container/list": inspection.List, "container/ring": inspection.List, "context": inspection.Context,
	"bytes.Buffer": "", "strings.Builder": "", "runtime.timers": "", "runtime.timerWhen": "", "runtime.timer": "",
}

// contents are the fields of those containers that hold what the program put there, with the steps that they stand for.
var contents = map[string]string{
	"key": "[key]", "value": "[value]", "val": "[value]", "Value": "[value]", "private": "[value]",
}

func containerOf(t *gotype.Type) (shape inspection.Shape, ok bool) {
	pkg, name := t.Declared()
	if shape, ok = workings[pkg+"."+name]; !ok {
		shape, ok = workings[pkg]
	}
	return shape, ok
}

// maxListed is the slots of an array that are listed one by one.
const maxListed = 64

func (w *walker) planOf(t *gotype.Type) []slot {
	plan, known := w.plans[t]
	if !known {
		w.plans[t] = nil // in case a damaged type contains itself
		plan = w.newPlan(t)
		w.plans[t] = plan
	}
	return plan
}

var actions = map[gotype.Kind]action{
	gotype.Pointer: followPointer, gotype.UnsafePointer: followUnknown, gotype.String: followString, gotype.Slice: followSlice,
	gotype.Map: followMap, gotype.Chan: followChannel, gotype.Func: followFunc, gotype.Interface: followInterface, gotype.Any: followInterface,
}

func (w *walker) newPlan(t *gotype.Type) []slot {
	switch t.Kind {
	case gotype.Scalar:
		return nil
	case gotype.Struct:
		return w.structPlan(t)
	case gotype.Array:
		if inner := uint64(len(w.planOf(t.Elem))); inner == 0 || t.Len == 0 {
			return nil
		} else if t.Len*inner > maxListed {
			return []slot{{action: scanArray, typ: t}}
		}
		return w.repeat(t, 0, "[]")
	case gotype.Pointer:
		switch pkg, name := t.Elem.Declared(); {
		case pkg == "runtime" && (name == "g" || name == "m" || name == "p" || name == "sudog" || name == "hchan"):
			return nil // these lead to everything, and are left until last
		case name == "node" && (pkg == "internal/sync" || pkg == "internal/concurrent"):
			return []slot{{action: followTrieNode, typ: t}}
		case strings.HasPrefix(t.Name, "go.shape.*"): // in generic code, any pointer
			return []slot{{action: followUnknown, typ: t}}
		}
	}
	return []slot{{action: actions[t.Kind], typ: t}}
}

// placed returns the plan of a value that is at offset in another, and is reached by steps.
func (w *walker) placed(t *gotype.Type, offset uint64, steps ...step) []slot {
	plan := slices.Clone(w.planOf(t))
	for i := range plan {
		plan[i].offset += offset
		plan[i].steps = slices.Concat(steps, plan[i].steps)
	}
	return plan
}

func element(name string, t *gotype.Type) step {
	return step{kind: inspection.Element, name: name, typ: t}
}

func (w *walker) repeat(array *gotype.Type, offset uint64, name string) (plan []slot) {
	for i := range array.Len {
		plan = append(plan, w.placed(array.Elem, offset+i*array.Elem.Size, element(name, array.Elem))...)
	}
	return plan
}

func (w *walker) structPlan(t *gotype.Type) (plan []slot) {
	if t.Entries {
		return w.entriesPlan(t)
	} else if shape, ok := containerOf(t); ok {
		return w.containerPlan(t, shape)
	}
	for _, f := range t.Fields {
		plan = append(plan, w.placed(f.Type, f.Offset, step{inspection.Field, f.Name, f.Type, t})...)
	}
	return plan
}

// entriesPlan is for a bucket of an old map, or a group of a Swiss one. Both clear the pointers of entries that are deleted.
func (w *walker) entriesPlan(t *gotype.Type) (plan []slot) {
	for _, f := range t.Fields {
		switch {
		case f.Name == "overflow" && f.Type.Kind != gotype.Scalar:
			plan = append(plan, slot{offset: f.Offset, typ: gotype.PointerTo(t)})
		case f.Type.Kind != gotype.Array || f.Type.Len > maxListed:
		case f.Name == "keys":
			plan = append(plan, w.repeat(f.Type, f.Offset, "[key]")...)
		case f.Name == "values" || f.Name == "elems":
			plan = append(plan, w.repeat(f.Type, f.Offset, "[value]")...)
		case f.Name == "slots" && len(f.Type.Elem.Fields) == 2:
			for i := range f.Type.Len {
				for n, half := range f.Type.Elem.Fields {
					plan = append(plan, w.placed(half.Type, f.Offset+i*f.Type.Elem.Size+half.Offset, element([]string{"[key]", "[value]"}[n], half.Type))...)
				}
			}
		}
	}
	return plan
}

var anyType = &gotype.Type{Name: "any", Kind: gotype.Any, Size: 2 * gotype.Word}

func (w *walker) containerPlan(t *gotype.Type, shape inspection.Shape) (plan []slot) {
	pkg, name := t.Declared()
	if pkg == "sync" && name == "eface" { // a pool's ring has these
		return w.placed(anyType, 0, element("[value]", anyType))
	}
	for _, f := range t.Fields {
		typ := f.Type
		if label, ok := contents[f.Name]; ok {
			plan = append(plan, w.placed(typ, f.Offset, element(label, typ))...)
			continue
		} else if pkg == "context" && f.Name == "children" {
			plan = append(plan, w.placed(typ, f.Offset, step{inspection.Field, f.Name, typ, t})...)
			continue
		}
		switch first := t.Fields[0].Type; {
		case typ.Kind != gotype.UnsafePointer:
		case pkg == "sync/atomic" && first.Kind == gotype.Array: // Pointer[T] begins with _ [0]*T
			typ = first.Elem
		case shape == inspection.Pool && w.Struct("sync.poolLocal") != nil: // local and victim, each followed by its length
			typ = &gotype.Type{Name: t.Name, Kind: gotype.Slice, Elem: w.Struct("sync.poolLocal")}
		}
		for _, s := range w.placed(typ, f.Offset) {
			if typ.Kind == gotype.Array && s.action == followTrieNode {
				s.steps = nil
			}
			if len(s.steps) == 0 {
				if s.inside = true; shape != "" {
					s.shape = shape
				}
			}
			plan = append(plan, s)
		}
	}
	return plan
}

// trieType returns what a node of a HashTrieMap really is: an entry, or an indirect node.
func (w *walker) trieType(node *gotype.Type, isEntry bool) *gotype.Type {
	name := strings.Replace(node.Name, ".node[", map[bool]string{true: ".entry[", false: ".indirect["}[isEntry], 1)
	if t := w.Struct(name); t != nil {
		return t
	}
	// The linker may have kept only the shape that generic code uses. This is sync.Map's.
	return w.Struct(strings.Replace(name, "[interface {},interface {}]", "[go.shape.interface {},go.shape.interface {}]", 1))
}
