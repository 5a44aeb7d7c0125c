package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/code/syntax"
)

// A Call says what a step asks for. The zero value says nothing.
type Call struct {
	Kind string // query, command, method or request
	Text string
}

var callKinds = map[known.Client]string{known.SQL: "query", known.Redis: "command", known.GRPC: "method", known.HTTP: "request"}

// labelKinds are the words with which lagwhy run starts a call's label.
var labelKinds = map[string]known.Client{"sql": known.SQL, "redis": known.Redis, "grpc": known.GRPC, "http": known.HTTP}

// client returns the kind of library through which a step calls.
func client(step *route.Step) known.Client {
	kind, _, _ := strings.Cut(step.Label, " ")
	return cmp.Or(labelKinds[kind], known.ClientOf(step.Stack))
}

// noun returns what a reader calls one of a step's calls.
func noun(step *route.Step) string {
	if client(step) == known.SQL {
		return "query"
	}
	return "call"
}

// describeCall says which query, command, method or URL a step asks for: from what
// lagwhy run recorded, or else from the stack and the source at the call site.
func (p *Pass) describeCall(step *route.Step) Call {
	kind := client(step)
	_, text, _ := strings.Cut(step.Label, " ")
	if text == "" && step.Site >= 0 {
		text = p.callInSource(kind, step.Stack[:step.Site+1], step.Stack[step.Site+1:])
	}
	if text == "" {
		return Call{}
	}
	return Call{callKinds[kind], strings.Join(strings.Fields(text), " ")}
}

// callInSource looks at the call site, the helpers inside it, and its caller, which may pass the text down.
func (p *Pass) callInSource(kind known.Client, inside, outside stack.Stack) string {
	for _, f := range slices.Backward(inside) {
		switch {
		case kind == known.GRPC && strings.HasSuffix(f.File, ".pb.go"):
			return f.Base()
		case kind == known.Redis && strings.Contains(f.Function, ".cmdable."):
			return strings.ToUpper(f.Base())
		}
	}
	frames := slices.DeleteFunc(slices.Clone(inside), func(f stack.Frame) bool { return !known.Application(f) })
	slices.Reverse(frames)
	for _, f := range append(frames, outside[:min(len(outside), 1)]...) {
		for _, text := range syntax.At(p.Source, f).Strings(f.Line) {
			if (kind == known.SQL && source.IsSQL(text)) || (kind == known.HTTP && (strings.Contains(text, "://") || isPath(text))) {
				// A URL's query is the program's data, even where the source spells it out.
				if kind == known.HTTP {
					text, _, _ = strings.Cut(text, "?")
				}
				return text
			}
		}
	}
	return ""
}

// isPath reports whether text, in which … stands for what the source does not spell out, has a path that says anything.
func isPath(text string) bool {
	path, _, _ := strings.Cut(strings.TrimLeft(text, "…"), "?")
	return strings.HasPrefix(path, "/") && strings.Trim(path, "/…") != ""
}
