package redact

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTextTakesOutData(t *testing.T) {
	for text, want := range map[string]string{
		"GET /orders?token=abc&q=two words":        "GET /orders",
		"https://ann:p@ss/w@shop.test/a?b#c":       "https://shop.test/a",
		"/callback#abc":                            "/callback",
		"root:hunter2@tcp(db:3306)/shop":           "*/shop",
		"invite ann@example.com now":               "invite * now",
		"Authorization: Basic YTpi":                "Authorization: *",
		"call with bearer abc":                     "call with bearer *",
		"op=read password=two words":               "op=read password=*",
		`{"api_key": "abc"}`:                       "{*: *",
		"SELECT 1 FROM t WHERE name = 'Ann'":       "SELECT 1 FROM t WHERE name = *",
		"/reset/9f86d081884c7d659a2feaa0c55ad015":  "/reset/*",
		"/o/123e4567-e89b-12d3-a456-426614174000/": "/o/*/",
		"card 4111111111111111":                    "card *",
		"sk_live_abcdefgh":                         "*",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTextKeepsNames(t *testing.T) {
	for _, text := range []string{
		"GET /users/{id}/keys", "/users/:id", "/etcdserverpb.KV/Range", "ListObjectsV2Handler", "main.(*Store).Recent.func1",
		"SELECT a FROM t WHERE id = ? AND b IN (?,?) AND c = $1", "shard=3", "http://127.0.0.1:8080/search", "refresh-sessions",
		"GET http://auth-api:8080/v1/users:batchGet",
	} {
		if got := Text(text); got != text {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestPathKeepsTheHost(t *testing.T) {
	for address, want := range map[string]string{
		"auth:6060": "auth:6060", "GET http://web-7d9f8c6b5-x2k4p/u/ann@example.com/x": "GET http://web-7d9f8c6b5-x2k4p/u/*/x",
	} {
		if got := Path(address); got != want {
			t.Errorf("Path(%q) = %q", address, got)
		}
	}
}

func TestTextNeverGrowsOrChangesAgain(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom(strings.Split(`://|@|?|=|:|/|#| |'|"|key|bearer|a|*|12345678|é|`+"\n", "|")))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(pieces.Draw(t, "pieces"), "")
		if once := Text(text); len(once) > len(text) || Text(once) != once {
			t.Fatalf("%q became %q, and then %q", text, once, Text(once))
		}
	})
}
