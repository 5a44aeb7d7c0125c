package vary_test

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/collect/load/vary"
)

func fill(t rapid.TB, set *vary.Set, text string, syntax vary.Syntax, row vary.Row) string {
	template, err := set.Parse(text, syntax)
	if err != nil || template == nil {
		t.Fatalf("%q: %v", text, err)
	}
	return string(template.Append(nil, row))
}

func define(t rapid.TB, seed uint64, definitions ...string) *vary.Set {
	set := vary.NewSet(seed)
	for _, definition := range definitions {
		if err := set.Define(definition); err != nil {
			t.Fatal(err)
		}
	}
	return set
}

func TestACellStaysOneValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringOf(rapid.RuneFrom([]rune("a é\"'\\/?&=#%+<>{},;\n\t"))).Draw(t, "cell")
		var file strings.Builder
		_ = csv.NewWriter(&file).WriteAll([][]string{{"v", "other"}, {cell, "x"}})
		set := vary.NewSet(1)
		if err := set.ReadCSV(strings.NewReader(file.String())); err != nil {
			t.Fatal(err)
		}
		u, err := url.ParseRequestURI(fill(t, set, "/x{{v}}/end?q={{ v }}", vary.URL, 0))
		if err != nil || u.Path != "/x"+cell+"/end" || strings.Count(u.EscapedPath(), "/") != 2 || u.Query().Get("q") != cell {
			t.Fatalf("URL: %v, %v", u, err)
		}
		if form, err := url.ParseQuery(fill(t, set, "a={{v}}&b=1", vary.Form, 0)); err != nil || form.Get("a") != cell || len(form) != 2 {
			t.Fatalf("form: %v, %v", form, err)
		}
		var got struct{ V string }
		if err := json.Unmarshal([]byte(fill(t, set, `{"a\"": 1, "V": "{{v}}"}`, vary.JSON, 0)), &got); err != nil || got.V != cell {
			t.Fatalf("JSON: %q, %v", got, err)
		}
		if err := xml.Unmarshal([]byte(fill(t, set, `<a><V>{{v}}</V></a>`, vary.XML, 0)), &got); err != nil || got.V != cell {
			t.Fatalf("XML: %q, %v", got, err)
		}
		if _, err := set.Parse("{{v}}", vary.Header); (err != nil) != strings.Contains(cell, "\n") {
			t.Fatalf("header: %v", err)
		}
	})
}

func TestSplittingLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune(`{{{}}}a "`))).Draw(t, "text")
		var joined string
		var found []string
		for literal, placeholder := range vary.Split(text) {
			joined, found = joined+literal+placeholder, append(found, placeholder)
		}
		if want := regexp.MustCompile(`\{\{ *a[a ]*\}\}`).FindAllString(text, -1); joined != text || !slices.Equal(found[:len(found)-1], want) {
			t.Fatalf("%q in %q, want %q", found, joined, want)
		}
	})
}

func TestRandomNumbersKeepToTheirRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		low := rapid.Int64().Draw(t, "low")
		high := rapid.Int64Range(low, math.MaxInt64).Draw(t, "high")
		set := define(t, rapid.Uint64().Draw(t, "seed"), fmt.Sprintf("n=random:%d..%d", low, high))
		if n, err := strconv.ParseInt(fill(t, set, "{{n}}", vary.Plain, set.Next()), 10, 64); err != nil || n < low || n > high {
			t.Fatalf("%d, %v", n, err)
		}
	})
}

func TestValuesAreEvenAndIndependent(t *testing.T) {
	set := define(t, 7, "a=random:1..3", "b=random:1..3", "id=uuid", "n=counter:-1")
	pairs, ids := map[string]int{}, map[string]bool{}
	for i := range 9000 {
		row := set.Next()
		pairs[fill(t, set, "{{a}}{{b}}", vary.Plain, row)]++
		if ids[fill(t, set, "{{id}}", vary.Plain, row)] = true; fill(t, set, "{{n}}", vary.Plain, row) != strconv.Itoa(i-1) {
			t.Fatalf("the counter is wrong in row %d", i)
		}
	}
	for pair, count := range pairs {
		if count < 880 || count > 1120 || len(pairs) != 9 {
			t.Errorf("%s came %d times, among %d pairs", pair, count, len(pairs))
		}
	}
	version4 := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	if id := fill(t, set, "{{id}}", vary.Plain, 5); len(ids) != 9000 || !version4.MatchString(id) {
		t.Errorf("%d UUIDs, such as %s", len(ids), id)
	}
}

func TestBadDefinitionsAreRefusedUnquoted(t *testing.T) {
	for _, definition := range []string{"", "hush", "=uuid", "a=hush", "a=uuid:hush", "a=counter:hush", "a=random:1", "a=random:2..1", "taken=uuid"} {
		if err := define(t, 1, "taken=counter").Define(definition); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: %v", definition, err)
		}
	}
	for file, want := range map[string]string{"": "no rows", "hush\n": "no rows", "a,b\nhush\n": "line 2", "a\nhu\"sh\n": "line 2", "a,a\n1,2\n": "twice"} {
		if err := vary.NewSet(1).ReadCSV(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: %v", file, err)
		}
	}
}
