package syntax

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// checkout writes a main package, whose first file is main.go, and returns a finder of it and that file.
func checkout(t *testing.T, files ...string) (*source.Finder, string) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("go.mod", "module example.com/shop\n")
	write("main_test.go", "package main\nfunc reset() { clear(all); clear(s.items) }")
	for i, text := range files {
		write([]string{"main.go", "other.go"}[i], "package main\n"+text)
	}
	return source.NewFinder(source.Options{Dirs: []string{dir}}), filepath.ToSlash(filepath.Join(dir, "main.go"))
}

func TestWhetherAContainerOnlyGrows(t *testing.T) {
	const (
		aMap   = "type store struct{ items map[int]string }\nfunc (s *store) put(k int, v string) { s.items[k] = v }\n"
		aSlice = "type store struct{ items []string }\nfunc (s *store) put(v string) { s.items = append(s.items, v) }\n"
		aSync  = "type store struct{ items sync.Map }\nfunc (s *store) put(k int) { s.items.Store(k, 1) }\n"
		aList  = "type store struct{ items *list.List }\nfunc (s *store) put(k int) { s.items.PushBack(k) }\n"
	)
	for _, test := range []struct {
		declared, other string
		grows           bool
	}{
		{aMap, "v, ok := s.items[1]; for range s.items {}; fmt.Println(len(s.items), s.items)", true},
		{aMap, "if s.items == nil { s.items = map[int]string{} }", true},
		{aMap, "if len(s.items) == 0 { return }", true},
		{aMap + "func newStore() *store { s := new(store); s.items = make(map[int]string); return s }", "", true},
		{aMap, "delete(s.items, 1)", false},
		{aMap, "clear(s.items)", false},
		{aMap, "s.items = map[int]string{}", false},
		{aMap, "if len(s.items) >= 100 { return }", false},
		{aMap, "if n := len(s.items); n > most { return }", false},
		{aMap, "if s.used+n > s.maxBytes { return }; s.items[2] = v", false},
		{aMap, "s.items[next%100] = v", false},
		{aMap, "evict(s.items)", false},
		{aMap, "old := s.items; delete(old, 1)", false},
		{aSlice, "sort.Strings(s.items); for i := 0; i < len(s.items); i++ { use(s.items[i], s.items[i:]) }", true},
		{aSlice, "s.items = s.items[1:]", false},
		{aSlice, "s.items = append(s.items[:0], v)", false},
		{aSlice, "s.items[next] = v", false},
		{aSlice, "drain(&s.items)", false},
		{aSync, "s.items.Load(1); s.items.Range(f)", true},
		{aSync, "s.items.LoadAndDelete(1)", false},
		{aList, "s.items.Front()", true},
		{aList, "s.items.Remove(s.items.Front())", false},
		{"type store struct{ items cache }\nfunc (s *store) put(k int) { s.items[k] = 1 }\n", "", false},
		{"type store struct{ items map[int]string }\n", "use(s.items[1])", false},
		{aMap, "this does not parse, s.items", false},
	} {
		finder, file := checkout(t, test.declared, "func (s *store) other() {\n"+test.other+"\n}")
		if uses, _ := UsesOf(finder, Name{Package: "main", Type: "store", Field: "items", File: file}); uses.OnlyGrows() != test.grows {
			t.Errorf("%s%s\nhas the uses %+v", test.declared, test.other, uses)
		}
	}
}

func TestAVariableIsNotTakenForItsNamesake(t *testing.T) {
	const global = "var all = map[int]int{}\nfunc add(k int) { all[k]++ }\n"
	for other, grows := range map[string]bool{
		"func f(all map[int]int) { clear(all) }":         true,
		"func f() { all := load(); delete(all, 1) }":     true,
		"func f(s *set) { delete(s.all, 1) }":            true,
		"func f() { if ok { all := 1 }; delete(all,1) }": false,
		"func f() { delete(all, 1); all := 1 }":          false,
	} {
		finder, file := checkout(t, global, other)
		if uses, _ := UsesOf(finder, Name{Package: "main", Variable: "all", File: file}); uses.OnlyGrows() != grows {
			t.Errorf("%s: %+v", other, uses)
		}
	}
}

func TestACaptureKeepsTheAnswersAndNotThePackage(t *testing.T) {
	finder, file := checkout(t, "func main() {}\nconst password = `hunter2`", "type store struct {\n\titems []int\n}\nfunc (s *store) put() { s.items = append(s.items, 1) }")
	name := Name{Package: "main", Type: "store", Field: "items", File: file}
	declared, _ := Declared(finder, name)
	finder.Line(declared)
	UsesOf(finder, name)

	saved := finder.Snapshot()
	elsewhere := source.NewFinder(source.Options{Saved: saved})
	declared, _ = Declared(elsewhere, name)
	line, _ := elsewhere.Line(declared)
	uses, _ := UsesOf(elsewhere, name)
	if declared.Function != "main.store.items" || declared.Position() != "other.go:3" || line != "\titems []int" ||
		!uses.OnlyGrows() || uses.Adds[0].Function != "main.(*store).put" || strings.Contains(string(saved), "hunter2") {
		t.Errorf("declared at %v as %q, with the uses %+v, from %s", declared, line, uses, saved)
	}
}

func TestFateOfAValue(t *testing.T) {
	const types = "\nvar all map[int]any\ntype store struct{ items map[int]any }\n"
	for _, test := range []struct {
		function, text, kept string
		lasting, returned    bool
	}{
		{"f", "func f() {\nall[1] = build()\n}", "main.all", true, false},
		{"f", "func f() {\nv := build()\ne := &entry{body: v[:2]}\nall[1] = e\n}", "main.all", true, false},
		{"f", "func f() {\nv := build()\nall[1] = len(v)\n}", "", false, false},
		{"f", "func f() any {\nv := build()\nreturn v\n}", "", false, true},
		{"f", "func f() (own []any) {\nown = append(own, build())\nreturn own\n}", "", false, true},
		{"f.func1", "func f() func() { var seen []any; return func() {\nseen = append(seen, build())\n} }", "main.f.seen", true, false},
		{"f.func1", "func f() { var seen []any; each(func() {\nseen = append(seen, build())\n}) }", "", false, false},
		{"(*store).f", "func (s *store) f() {\ns.items[1] = build()\n}\nfunc newStore() *store { return &store{} }\nfunc main() { serve(newStore()) }", "main.store.items", true, false},
		{"(*store).f", "func (s *store) f() {\ns.items[1] = build()\n}\nfunc newStore() *store { return &store{} }\nfunc main() { for { serve(newStore()) } }", "main.store.items", false, false},
	} {
		finder, file := checkout(t, test.text+types)
		fate := At(finder, stack.Frame{Function: "main." + test.function, File: file, Line: 3}).Fate(3)
		if fate.KeptIn.String() != test.kept || fate.Lasting != test.lasting || fate.Returned != test.returned {
			t.Errorf("%s\nhas the fate %+v", test.text, fate)
		}
	}
}

func TestDefersInLoop(t *testing.T) {
	for body, want := range map[string]int{"defer put(b)": 4, "func() { defer put(b) }()": 0, "if last { defer put(b); return }": 0} {
		finder, file := checkout(t, "func f() { for range jobs {\nb := get()\n"+body+"\n} }")
		if got := At(finder, stack.Frame{Function: "main.f", File: file, Line: 3}).DefersInLoop(3); got != want {
			t.Errorf("%s: line %d, want %d", body, got, want)
		}
	}
}
