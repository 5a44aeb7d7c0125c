package probe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/executable"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// written reports whether a function is Go code that somebody wrote. Assembly
// need not keep the goroutine in its register, and wrappers only pass a call on.
func written(binary *executable.File, function executable.Function) bool {
	return strings.HasSuffix(binary.FileOf(function), ".go")
}

// List returns the functions that can be probed and whose names hold text, in any case. Generic instances are one name.
func (t *Target) List(text string) []string {
	names := []string{}
	for _, function := range t.binary.Functions() {
		name := stack.Identity(function.Name)
		if strings.Contains(strings.ToLower(name), strings.ToLower(text)) && written(t.binary, function) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var punctuation = strings.NewReplacer("[...]", "", "(*", "", "(", "", ")", "", "%2e", ".")

// plain gives a name as people type it: net/http.conn.serve.
func plain(name string) string { return punctuation.Replace(stack.Identity(name)) }

// means reports whether typed is a function's name, less its punctuation or the start of its path.
func means(typed, function string) bool {
	typed, function = plain(typed), plain(function)
	rest, ok := strings.CutSuffix(function, typed)
	return ok && typed != "" && (rest == "" || strings.HasSuffix(rest, "/") || strings.HasSuffix(rest, "."))
}

// find returns the code of the one function that typed names: several pieces for a generic one.
func (t *Target) find(typed string) ([]executable.Function, error) {
	var exact, whole, partial, unwritten []executable.Function
	for _, function := range t.binary.Functions() {
		switch {
		case !means(typed, function.Name):
		case !written(t.binary, function):
			unwritten = append(unwritten, function)
		case function.Name == typed:
			exact = append(exact, function)
		case plain(function.Name) == plain(typed):
			whole = append(whole, function)
		default:
			partial = append(partial, function)
		}
	}
	// An instance for one type only calls the code that all types of its shape share.
	shaped := func(f executable.Function) bool { return strings.Contains(f.Name, "go.shape.") }
	for _, found := range [][]executable.Function{exact, whole, partial} {
		if slices.ContainsFunc(found, shaped) {
			found = slices.DeleteFunc(found, func(f executable.Function) bool { return strings.Contains(f.Name, "[") && !shaped(f) })
		}
		var names []string
		for _, function := range found {
			names = append(names, stack.Identity(function.Name))
		}
		slices.Sort(names)
		if names = slices.Compact(names); len(names) > 1 {
			return nil, fmt.Errorf("%s could be %s: give one in full", typed, some(names))
		} else if len(names) == 1 {
			return found, nil
		}
	}
	return nil, t.whyAbsent(typed, unwritten)
}

func (t *Target) whyAbsent(typed string, unwritten []executable.Function) error {
	isIt := func(name string) bool { return means(typed, name) }
	if i := slices.IndexFunc(unwritten, func(f executable.Function) bool { return strings.HasSuffix(t.binary.FileOf(f), ".s") }); i >= 0 {
		return fmt.Errorf("%s is written in assembly, where calls cannot be told apart by goroutine: probe its caller", unwritten[i].Name)
	}
	if holders := t.binary.InlinedInto(isIt); len(holders) > 0 {
		return fmt.Errorf("%s was inlined everywhere, so it has no code of its own: probe %s, or rebuild with //go:noinline above it", typed, some(holders))
	}
	if slices.ContainsFunc(t.binary.Names(), isIt) {
		return fmt.Errorf("%s was inlined everywhere, so it has no code of its own: probe its caller, or rebuild with //go:noinline above it", typed)
	}
	advice := fmt.Sprintf("lagwhy probe %d --list shows what can be probed", t.PID)
	if near := nearest(typed, t.List("")); len(near) > 0 {
		advice = "did you mean " + some(near) + "? " + advice
	}
	return fmt.Errorf("%s has no function %s, unless it was optimised away: %s", t.Name, typed, advice)
}

// some joins the first few names.
func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s or %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
	return names[0]
}

// nearest returns the names that are a few slips from typed, or that end as it does.
func nearest(typed string, names []string) (near []string) {
	const most, longest = 3, 200
	typed = strings.ToLower(plain(typed[:min(len(typed), longest)]))
	last := func(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
	distances := map[string]int{}
	for _, name := range names {
		full := strings.ToLower(plain(name))
		ending := slips(last(typed), last(full))
		if ending <= max(1, len(last(typed))/3) {
			distances[name] = ending + min(slips(typed, full), slips(typed, full[strings.LastIndexByte(full, '/')+1:]))
			near = append(near, name)
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return near[:min(len(near), most)]
}

// slips returns the edit distance between two names.
func slips(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
