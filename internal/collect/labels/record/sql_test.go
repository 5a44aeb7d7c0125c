package record

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func shapeOf(query string, postgres bool) string {
	return strings.TrimPrefix(logged(func() { logQuery(query, postgres, false) }), "sql ")
}

func TestShapes(t *testing.T) {
	// What differs for a server that is not known to be PostgreSQL is third.
	for _, c := range [][3]string{
		{"SELECT name\n  FROM customers2\tWHERE id = $1 ", "SELECT name FROM customers2 WHERE id = $1"},
		{"-- name: Get :one\nSELECT a/* it's */FROM t -- it's", "SELECT a FROM t"},
		{"SELECT 'it''s', E'a\\nb', x'1F', N'é', U&'\\0041', _utf8mb4'a', DATE '2020-01-01'", "SELECT ?, ?, ?, ?, ?, ?, DATE ?"},
		{"SELECT 1, -2.5e-3, .5, 0xFF, 1_000, a - 1, t.c1, $$a$$, $b$ c $b$::text", "SELECT ?, ?, ?, ?, ?, a - ?, t.c1, ?, ?::text"},
		{"SELECT $a$ it's $$ $a$, b", "SELECT ?, b", "SELECT …"},
		{"UPDATE t SET a = true WHERE b IS NOT FALSE AND c IS NULL", "UPDATE t SET a = ? WHERE b IS NOT FALSE AND c IS NULL"},
		{"SELECT ?1, :name, @p1, $name, ?", "SELECT ?1, :name, @p1, $name, ?"},
		{"SELECT a FROM t WHERE b IN ($1, $2) AND (c, d) in((1, 2), (3, 4)) LIMIT $3", "SELECT a FROM t WHERE b IN (…) AND (c, d) in(…) LIMIT ?"},
		{"SELECT a FROM t WHERE b IN (SELECT c FROM u WHERE d = ANY(ARRAY[1, 2]))", "SELECT a FROM t WHERE b IN (SELECT c FROM u WHERE d = ANY(ARRAY[…]))"},
		{"INSERT INTO t (a, b) VALUES (1, now()), (')', NULL) RETURNING id", "INSERT INTO t (a, b) VALUES (…) RETURNING id"},
		{"SAVEPOINT sp0xc000123", "SAVEPOINT ?"},
		{`SELECT "a", "t"."b" FROM "t" JOIN "u" WHERE c = "d"`, "", `SELECT ?, "t"."b" FROM "t" JOIN "u" WHERE c = ?`},
		{`SELECT TRIM(a FROM "b"), c IS DISTINCT FROM "d"; PREPARE e FROM "f"`, "", `SELECT TRIM(a FROM ?), c IS DISTINCT FROM ?; PREPARE e FROM ?`},
		{`INSERT INTO "t" SELECT 1; VACUUM INTO "file"`, `INSERT INTO "t" SELECT ?; VACUUM INTO "file"`, `INSERT INTO "t" SELECT ?; VACUUM INTO ?`},
		{"SELECT `t1`.`a`, [b] FROM `t1`", ""},
		{"SELECT a #> b\nFROM t", "SELECT a #> b FROM t", "SELECT a FROM t"},
		// Where servers disagree, the rest is left out.
		{`SELECT a WHERE b = 'c\' AND d = ' OR e = 'f'`, "SELECT a WHERE b = …"},
		{"SELECT a /* b /* c */ d */ e", "SELECT a …"},
		{"SELECT a, 'never ends", "SELECT a, …"},
		{"SELECT q'[it's]', '''it's'''", "SELECT ?s]?it?", "SELECT …"},
		{"INSERT INTO t VALUES " + strings.Repeat("(1, 'a'), ", 10_000) + "(2, 'b')", "INSERT INTO t VALUES (…) …"},
		{
			"SELECT " + strings.Repeat("é, ", 500) + "z FROM t",
			"SELECT " + strings.Repeat("é, ", 60) + "é,…, " + strings.Repeat("é, ", 61) + "z FROM t",
		},
	} {
		query := c[0]
		for i, postgres := range []bool{true, false} {
			if c[i+1] == "" {
				c[i+1] = c[i]
			}
			if got := shapeOf(query, postgres); got != c[i+1] {
				t.Errorf("%.100s, PostgreSQL %v:\n got %s\nwant %s", query, postgres, got, c[i+1])
			}
		}
	}
}

// Each value holds one of these, and nothing else in a query does.
const (
	secretText   = "ZZZ"
	secretDigits = "777"
)

// A dialect is how one server, with one setting, reads SQL.
type dialect struct {
	name      string
	backslash bool // escapes, in a plain string
}

var dialects = []dialect{{"postgres", false}, {"postgres", true}, {"mysql", true}, {"mysql", false}, {"sqlite", false}}

// awkward draws text full of what opens and closes things in some dialect, with a mark between the pieces.
func awkward(t *rapid.T, mark string) string {
	pieces := []string{"'", "''", `"`, "`", `\`, "$$", "$a$", "--", "-- ", "#", "/*", "*/", "[", "]", "(", ")", "\n", "\r", " ", ";", ".", "é", mark, mark}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5).Draw(t, "pieces"), "") + mark
}

func without(text string, parts ...string) string {
	for {
		before := text
		for _, part := range parts {
			text = strings.ReplaceAll(text, part, "")
		}
		if text == before {
			return text
		}
	}
}

func quoted(t *rapid.T, text, quote string, backslash bool) string {
	escaped := quote + quote
	if backslash {
		text = strings.ReplaceAll(text, `\`, `\\`)
		escaped = rapid.SampledFrom([]string{escaped, `\` + quote}).Draw(t, "escape")
	}
	return quote + strings.ReplaceAll(text, quote, escaped) + quote
}

// piece draws a value, a comment, or something that only looks like the start of one.
func (d dialect) piece(t *rapid.T) string {
	text, name := awkward(t, secretText), awkward(t, "n")
	choices := []string{
		quoted(t, text, "'", d.backslash),
		"X'" + secretDigits + "0'",
		rapid.SampledFrom([]string{"%s", "-%s", "1.%s", ".%s", "1e%s", "1.5E-%s", "0x%sF", "0xF%s", "1_%s"}).Draw(t, "number"),
		"-- " + without(text, "\n", "\r") + "\n",
		"/* " + without(text, "/*", "*/") + " */",
		"a", "?", "$1", "(", ")", "IN (", "VALUES (",
	}
	choices[2] = fmt.Sprintf(choices[2], secretDigits)
	switch d.name {
	case "postgres":
		choices = append(choices, "E"+quoted(t, text, "'", true), "U&"+quoted(t, text, "'", false), quoted(t, name, `"`, false),
			"$$"+without(text, "$")+"$$", "$b$"+text+"$b$", "/* /* */ "+without(text, "/*", "*/")+" */",
			"--"+without(text, "\n", "\r")+"\r", "a #> b", "ARRAY[", "a[", "]", "a$b$")
	case "mysql":
		choices = append(choices, quoted(t, text, `"`, d.backslash), "_binary"+quoted(t, text, "'", d.backslash), quoted(t, name, "`", false),
			"#"+without(text, "\n")+"\n", "-- "+without(text, "\n")+"\n", "/* "+without(text, "*/")+" */",
			"/*! "+quoted(t, text, "'", d.backslash)+" */", "a--"+quoted(t, text, "'", d.backslash), "$a$")
	case "sqlite":
		choices = append(choices, quoted(t, text, `"`, false), quoted(t, name, "`", false), "["+without(name, "]")+"]",
			"--"+without(text, "\n")+"\n", "/* "+without(text, "*/")+" */", "$a$")
	}
	return rapid.SampledFrom(choices).Draw(t, "piece")
}

func TestNoValueSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, d := range dialects {
			query := "SELECT "
			for _, piece := range rapid.SliceOfN(rapid.Custom(d.piece), 1, 8).Draw(t, d.name) {
				query += piece + rapid.SampledFrom([]string{" ", ",", "=", "\n"}).Draw(t, "between")
			}
			for _, known := range []bool{false, d.name == "postgres"} {
				if got := shapeOf(query, known); strings.Contains(got, "Z") || strings.Contains(got, "7") {
					t.Fatalf("%+v: %q became %q", d, query, got)
				}
			}
		}
	})
}

func TestValuesDoNotChangeTheShape(t *testing.T) {
	value := rapid.OneOf(
		rapid.Map(rapid.Float64(), func(f float64) string { return fmt.Sprint(f) }),
		rapid.Map(rapid.Bool(), func(b bool) string { return fmt.Sprint(b) }),
		rapid.Custom(func(t *rapid.T) string { return quoted(t, "a"+without(awkward(t, "a"), `\`), "'", false) }),
	)
	list := rapid.Map(rapid.SliceOfN(value, 1, 20), func(values []string) string { return "(" + strings.Join(values, ", ") + ")" })
	rapid.Check(t, func(t *rapid.T) {
		rows := strings.Join(rapid.SliceOfN(list, 1, 10).Draw(t, "rows"), ", ")
		query := fmt.Sprintf("WITH v AS (VALUES %s) DELETE FROM t WHERE a = %s AND b IN %s", rows, value.Draw(t, "a"), list.Draw(t, "b"))
		if got := shapeOf(query, rapid.Bool().Draw(t, "postgres")); got != "WITH v AS (VALUES (…)) DELETE FROM t WHERE a = ? AND b IN (…)" {
			t.Fatalf("%q became %q", query, got)
		}
	})
}

// A panic here would be one in the user's program.
func TestAnyTextGivesABoundedShape(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		runes := rapid.SampledFrom([]rune("'\"`\\$-#/*[](),.@pUe&!M1 \n\ré"))
		query := strings.Repeat(rapid.StringOfN(runes, 0, 12, -1).Draw(t, "text"), rapid.SampledFrom([]int{1, 1, 1, 100}).Draw(t, "times"))
		for end := range query[:min(len(query), 13)] {
			shapeOf(query[:end], end%2 == 0)
		}
		if got := shapeOf(query, rapid.Bool().Draw(t, "postgres")); len(got) > maxLabel || !utf8.ValidString(got) {
			t.Fatalf("%q became %q", query, got)
		}
	})
}
