package syntax

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// function writes main.handle with the given body, and returns it with the lines that end in a comment.
func function(t *testing.T, before, body string) (*Function, []int) {
	t.Helper()
	text := "package main\n" + before + "\nfunc handle(id int) (page Page, err error) {\n" + body + "\n}\n"
	path := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	var marked []int
	for i, line := range strings.Split(text, "\n") {
		if strings.HasSuffix(line, "//") {
			marked = append(marked, i+1)
		}
	}
	finder := source.NewFinder(source.Options{Dirs: []string{filepath.Dir(path)}})
	f := At(finder, stack.Frame{Function: "main.handle", File: filepath.ToSlash(path), Line: marked[0]})
	if f == nil {
		t.Fatalf("not found or not parsed:\n%s", text)
	}
	return f, marked
}

func TestWhichCallsAreIndependent(t *testing.T) {
	for body, want := range map[string]bool{
		"a, err := user(id) //\nif err != nil { return }\nb, err := cart(id) //":           true,
		"page.user, err = user(id) //\npage.cart, err = cart(id) //":                       true,
		"if page.user, err = user(id); err != nil { //\nreturn\n}\nreturn cart(id) //":     true,
		"var a, b T\nget(id, &a) //\nget(id, &b) //":                                       true,
		"a, err := user(id) //\nb, err := cart(a.Cart) //":                                 false,
		"a, err := user(id) //\nkey := name(a)\nb, err := cart(key) //":                    false,
		"a, err := user(id) //\nif !a.Active { return }\nb, err := cart(id) //":            false,
		"a, err := user(id) //\nswitch a.Kind {\ncase 1: return\n}\nb, err := cart(id) //": false,
		"page.user, err = user(id) //\npage.cart, err = cart(page) //":                     false,
		"err = authorise(id) //\nb, err := cart(id) //":                                    false,
		"a, err := user(id) //\nerr = save(id) //":                                         false,
		"for range 3 {\na, _ := user(id) //\nb, _ := cart(id) //\n}":                       false,
	} {
		if f, lines := function(t, "", body); f.Independent(lines[0], lines[1]) != want {
			t.Errorf("want %v of\n%s", want, body)
		}
	}
}

func TestWhichLinesAreInALoop(t *testing.T) {
	for body, want := range map[string]bool{
		"for i := range ids {\nget(i) //\n}":                          true,
		"for rows.Next() {\nif x {\nget(id) //\n}\n}":                 true,
		"for _, i := range ids { get(i) } //":                         true,
		"for _, i := range list(id) { //\nuse(i)\n}":                  false,
		"for i := range ids {\nuse(i)\n}\nget(id) //":                 false,
		"for i := range ids {\ntry(func() {\nget(i) //\n})\n}\nend()": true,
	} {
		if f, lines := function(t, "", body); f.InLoop(lines[0]) != want {
			t.Errorf("want %v of\n%s", want, body)
		}
	}
}

func TestTheStringsOfACall(t *testing.T) {
	const constant = `const byID = "SELECT name FROM users WHERE id = $1"`
	for body, want := range map[string]string{
		`db.Query("SELECT 1", id) //`:                                     "SELECT 1",
		"db.Query(byID, id) //":                                           "SELECT name FROM users WHERE id = $1",
		"q := `SELECT 2`\ndb.Query(q) //":                                 "SELECT 2",
		`http.Get(base + "/users/" + strconv.Itoa(id)) //`:                "…/users/…",
		`db.Query(fmt.Sprintf("SELECT * FROM %s", table)) //`:             "SELECT * FROM %s",
		"db.QueryRow(ctx, //\n`SELECT 3`,\nid).Scan(&page)":               "SELECT 3",
		"q := `SELECT 4`\nif id > 0 {\nq = `SELECT 5`\n}\ndb.Query(q) //": "",
		"byID := build(id)\ndb.Query(byID) //":                            "",
		"if err := db.Ping(); err != nil { //\nlog.Print(\"failed\")\n}":  "",
	} {
		f, lines := function(t, constant, body)
		if got := f.Strings(lines[0]); !slices.Equal(got, strings.FieldsFunc(want, func(rune) bool { return false })) {
			t.Errorf("%q, want %q of\n%s", got, want, body)
		}
	}
}

func TestWithoutSourceNothingIsKnown(t *testing.T) {
	f := At(nil, stack.Frame{Function: "main.handle", File: "main.go", Line: 3})
	if f.InLoop(3) || f.Independent(3, 4) || f.Strings(3) != nil {
		t.Error("a missing function answered")
	}
}

func TestWhichLinesRunOnce(t *testing.T) {
	for body, want := range map[string]bool{
		"user(id) //":                   true,
		"for range 3 {\n}\nuser(id) //": true,
		"for range 3 {\nuser(id) //\n}": false,
		"for pages.Next() { //\n}":      false,
	} {
		if f, lines := function(t, "", body); f.RunsOnce(lines[0]) != want {
			t.Errorf("want %t for\n%s", want, body)
		}
	}
}

func TestWhatIsSetOrMadeBeforeACall(t *testing.T) {
	for body, want := range map[string]bool{
		"r.Close = true\nsend(r) //":                             true,
		"r := &Request{Close: true}\nsend(r) //":                 true,
		"c := &http.Transport{}\nsend(c) //":                     true,
		"db, err := sql.Open(name)\nsend(db) //":                 true,
		"r.Close = false\nsend(r) //":                            false,
		"send(r) //\nr.Close = true":                             false,
		"c := &http.Transport{}\nserve(func() {\nsend(c) //\n})": false,
		"serve(func() {\nc := &http.Transport{}\nsend(c) //\n})": true,
	} {
		f, lines := function(t, "", body)
		if line := f.TurnsOn("Close") + f.Makes("http.Transport", "sql.Open"); (line == lines[0]-1) != want || (!want && line != 0) {
			t.Errorf("got line %d for\n%s", line, body)
		}
	}
}
