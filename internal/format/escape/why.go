package escape

import (
	"cmp"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// variadicSlice is the compiler's name for the slice that holds a call's variadic arguments.
const variadicSlice = "... argument"

// Why says why the values on the frame's line are on the heap, one clause a
// value, such as "price is passed as ...any to log.Printf". Ask only about a
// line that is known to allocate: where nothing escapes, Why names what can
// outgrow its room on the stack.
//
// Callers are the frames outside it, nearest first. Where the line's function
// was inlined into them, they tell where a returned value goes in the end.
func (r *Report) Why(frame stack.Frame, callers ...stack.Frame) []string {
	if r == nil {
		return nil
	}
	var reasons []string
	l := r.line(frame)
	if l != nil {
		reasons = l.reasons()
	}
	callee := frame
	for _, caller := range callers {
		at := r.line(caller)
		column, inlined := at.callTo(callee)
		if !inlined {
			break
		}
		callee = caller
		if l == nil || !slices.ContainsFunc(l.values, (*value).returned) {
			break
		}
		l = &line{}
		for _, v := range at.values {
			if v.column != column || !v.escapes || v.constant() {
				continue
			}
			l.values = append(l.values, v)
			if fate := v.fate(at); fate != "" && !v.returned() {
				reasons = append(reasons, "at "+caller.Position()+" the result "+fate)
			}
		}
	}
	return slices.Compact(reasons)
}

// callTo returns the column at which the line inlines the frame's function.
func (l *line) callTo(callee stack.Frame) (column int, found bool) {
	if l == nil {
		return 0, false
	}
	for at, name := range l.inlined {
		if (stack.Frame{Function: name}).Base() == callee.Base() && (!found || at < column) {
			column, found = at, true
		}
	}
	return column, found
}

func (l *line) reasons() []string {
	values := slices.Clone(l.values)
	// The line's own values come first, then those of the calls inlined into it.
	slices.SortStableFunc(values, func(a, b *value) int {
		return cmp.Or(cmp.Compare(l.inlined[a.column], l.inlined[b.column]), cmp.Compare(a.column, b.column))
	})
	var escaping, outgrowing []string
	for _, v := range values {
		if v.constant() {
			continue
		}
		reason, list := v.outgrows(), &outgrowing
		if v.escapes && v.text != "append" {
			reason, list = v.reason(l), &escaping
		}
		if reason == "" || slices.Contains(*list, reason) {
			continue
		}
		if callee := l.inlined[v.column]; callee != "" && v.text != variadicSlice {
			reason = "in the inlined " + stack.Identity(callee) + ", " + reason
		}
		if !slices.Contains(*list, reason) {
			*list = append(*list, reason)
		}
	}
	if len(escaping) == 0 {
		return outgrowing
	}
	if slices.Contains(outgrowing, appendReason) {
		escaping = append(escaping, appendReason)
	}
	return joinArguments(escaping)
}

const passedAsAny = " passed as ...any"

// joinArguments makes one reason of those for the arguments of one call.
func joinArguments(reasons []string) []string {
	var joined []string
	for i := 0; i < len(reasons); i++ {
		_, call, ok := strings.Cut(reasons[i], " is"+passedAsAny)
		ending := " is" + passedAsAny + call
		var arguments []string
		for ; ok && i+1 < len(reasons) && strings.HasSuffix(reasons[i+1], ending); i++ {
			arguments = append(arguments, strings.TrimSuffix(reasons[i], ending))
		}
		if len(arguments) == 0 {
			joined = append(joined, reasons[i])
			continue
		}
		joined = append(joined, strings.Join(arguments, ", ")+" and "+strings.TrimSuffix(reasons[i], ending)+" are"+passedAsAny+call)
	}
	return joined
}

var (
	// The compiler lists a constant in an interface as escaping, though it takes no memory.
	constantText = regexp.MustCompile(`^("(\\.|[^"\\])*"|'.+'|-?\d[\w.+-]*|true|false|nil|[\w.]+\(-?\d+\))$`)
	assignment   = regexp.MustCompile(` [:+]?= `)
	constantSize = regexp.MustCompile(`, \d+\)$`)
	conversion   = regexp.MustCompile(`^(string|\(\[\](byte|rune|uint8)\))\(`)
	// allocation matches expressions that make memory of their own, as against a copy made for an interface.
	allocation = regexp.MustCompile(`^(&|make\(|new\(|func literal$|\[\]|map\[|\.\.\. argument$)`)
)

func (v *value) constant() bool { return constantText.MatchString(v.text) }

func (v *value) returned() bool {
	return len(v.steps) > 0 && v.steps[len(v.steps)-1].how == "return"
}

const appendReason = "append outgrows the slice's capacity and moves it to a larger array"

// outgrows says how a value that the compiler keeps on the stack can reach the heap all the same.
func (v *value) outgrows() string {
	switch {
	case v.text == "append":
		return appendReason
	case strings.HasPrefix(v.text, "make([]") && !constantSize.MatchString(v.text):
		return shorten(v.text) + " " + unknownSize
	case strings.HasPrefix(v.text, "make(map[") || strings.HasPrefix(v.text, "map["):
		return shorten(v.text) + " grows past the 8 entries that it may keep on the stack"
	case conversion.MatchString(v.text) || strings.Contains(v.text, " + "):
		return shorten(v.text) + " is longer than the 32 bytes that it may take on the stack"
	}
	return ""
}

// reason says why an escaping value escapes.
func (v *value) reason(l *line) string {
	subject, fate := v.subject(), v.fate(l)
	if fate == "" {
		if v.variable {
			return "the address of " + subject + " may outlive the function"
		}
		return subject + " may outlive the function"
	}
	if v.variable && v.has("address-of") && !v.has("captured by a closure") {
		subject = "the address of " + subject
	}
	return subject + " " + fate
}

func (v *value) subject() string {
	switch {
	case v.text == "func literal":
		return "the closure"
	case v.text == variadicSlice:
		return "the slice of variadic arguments"
	case strings.HasPrefix(v.text, "~r") || strings.Contains(v.text, ".autotmp"):
		return "the result of a call"
	}
	return shorten(v.text)
}

// boxed reports whether the memory is a copy of a plain value, made to put it in an interface.
func (v *value) boxed() bool {
	return !v.variable && !allocation.MatchString(v.text) && !conversion.MatchString(v.text) && !strings.Contains(v.text, " + ")
}

func (v *value) has(how string) bool {
	return slices.ContainsFunc(v.steps, func(s step) bool { return s.how == how })
}

const unknownSize = "has a size that is not known at compile time"

// fate says what happens to the value, as a predicate: "is returned". It is "" if the output does not say.
func (v *value) fate(l *line) string {
	if callee, ok := v.variadicCallee(l); ok {
		how := "is passed as a variadic argument"
		if !v.variable && !allocation.MatchString(v.text) {
			how = "is" + passedAsAny
		}
		if callee != "" {
			how += " to " + callee
		}
		return how
	}
	if len(v.steps) == 0 {
		return ""
	}
	if v.has("captured by a closure") {
		return "is captured by a closure that outlives the function"
	}
	fate := v.destination()
	if rest, ok := strings.CutPrefix(fate, "is "); ok && v.boxed() {
		return "is converted to an interface and " + rest
	}
	return fate
}

// variadicCallee reports whether the value is among a call's variadic arguments, and names the function if it can.
func (v *value) variadicCallee(l *line) (string, bool) {
	if len(v.steps) == 0 {
		// Plain -m shows only that the arguments' slice stands before the value.
		i := slices.IndexFunc(l.values, func(o *value) bool { return o.text == variadicSlice && o.column < v.column })
		if i < 0 || !v.boxed() {
			return "", false
		}
		return l.inlined[l.values[i].column], true
	}
	i := slices.IndexFunc(v.steps, func(s step) bool { return s.text == variadicSlice && s.how == "slice-literal-element" })
	if i < 0 {
		return "", false
	}
	if callee := l.inlined[v.steps[i].column]; callee != "" {
		return stack.Identity(callee), true
	}
	for _, s := range v.steps[i:] {
		if s.how == "call parameter" {
			return calleeOf(s.text), true
		}
	}
	return "", true
}

// destination describes the last step of the value's flow.
func (v *value) destination() string {
	last := v.steps[len(v.steps)-1]
	switch last.how {
	case "too large for stack":
		return "is too large for the stack"
	case "non-constant size":
		return unknownSize
	case "return":
		return "is returned"
	case "send":
		return "is sent on a channel"
	case "key of map put", "map literal key":
		return "is used as a map key"
	case "map literal value":
		return "is stored in a map"
	case "slice-literal-element", "array literal element", "struct literal element":
		return "is stored in " + shorten(last.text) + ", which is on the heap"
	case "call parameter":
		callee := calleeOf(last.text)
		if callee == "append" {
			slice, _, _ := strings.Cut(strings.TrimPrefix(last.text, "append("), ", ")
			return "is appended to " + shorten(slice)
		}
		return "is passed to " + callee + ", and the compiler cannot rule out that it is kept"
	case "assign", "assign-pair":
		target := assignment.Split(last.text, 2)[0]
		if token.IsIdentifier(v.sink) {
			return "is stored in " + shorten(target) + ", which outlives it"
		}
		return "is stored in " + shorten(target)
	case "spill":
		if v.text == "func literal" {
			return "is run by a go statement, or by a defer in a loop"
		}
	}
	return ""
}

// calleeOf returns the function of a call's text: all before its last pair of parentheses.
func calleeOf(call string) string {
	call = quoted.ReplaceAllString(call, `""`)
	depth := 0
	for i := len(call) - 1; i >= 0; i-- {
		switch call[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth == 0 {
				return shorten(stack.Identity(call[:i]))
			}
		}
	}
	return shorten(call)
}

var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])+'`)

// shorten keeps an expression to a length that suits a sentence.
func shorten(text string) string {
	const most = 48
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}
