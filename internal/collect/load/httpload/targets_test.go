package httpload

import (
	"bufio"
	"bytes"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	textTargets = "# the shop\r\nGET http://a.test/\r\n\r\nPOST  https://b.test:8443/orders?x=1 \r\nX-Key: a: b\r\n# between\r\nx-key:c\r\n@order.json\r\nget http://a.test/last"
	jsonTargets = `{"method":"GET","url":"http://a.test/"}

{"method": "POST", "url": "https://b.test:8443/orders?x=1", "header": {"x-key": ["a: b", "c"]}, "body": "e30="}
{"method":"GET","url":"http://a.test/last"}`
)

func orderBody(path string) ([]byte, error) {
	if path != "order.json" {
		return nil, errors.New("no such body")
	}
	return []byte("{}"), nil
}

func TestBothFormatsGiveTheSameTargets(t *testing.T) {
	text, textErr := ReadTargets(strings.NewReader(textTargets), orderBody)
	json, jsonErr := ReadTargets(strings.NewReader(jsonTargets), orderBody)
	if textErr != nil || jsonErr != nil || len(text) != 3 || !slices.EqualFunc(text, json, equal) {
		t.Fatalf("text: %v, %v; JSON: %v, %v", text, textErr, json, jsonErr)
	}
	if post := text[1]; post.Name() != "POST https://b.test:8443/orders" || string(post.Body) != "{}" || !slices.Equal(post.Header["X-Key"], []string{"a: b", "c"}) {
		t.Errorf("%+v", post)
	}
}

func TestAMalformedTargetNamesItsLineAndNoSecret(t *testing.T) {
	for _, line := range []string{
		"http://a.test/?hush", "GET /path?hush", "GET ftp://ann:hush@a.test/", "GET http://ann:hush@a.test:99999/", "GET http://a.test/%zz?hush",
		"Authorization Bearer hush", "hush", "Bad Name: hush", "X-Key: hush\x00", "@hush.json",
		`{"method":"GET","url":"http://a.test/?hush"`, `{"method":"GET","url":"http://a.test/","headers":{"A":["hush"]}}`,
		`{"url":"http://a.test/?hush"}`, `{"method":"GET","url":"http://a.test/","header":{"A":["hush\r\nB: c"]}}`,
	} {
		_, err := ReadTargets(strings.NewReader("\nGET http://a.test/\n"+line+"\n"), orderBody)
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: %v", line, err)
		}
	}
	if _, err := ReadTargets(strings.NewReader("# nothing\n"), orderBody); err == nil {
		t.Error("a file without targets was accepted")
	}
}

// FuzzTargets checks that each target that is accepted makes exactly one request.
func FuzzTargets(f *testing.F) {
	f.Add(textTargets)
	f.Add(jsonTargets)
	f.Fuzz(func(t *testing.T, text string) {
		targets, _ := ReadTargets(strings.NewReader(text), orderBody)
		for _, target := range targets {
			m := target.message(true)
			m.seal(false)
			wire := bufio.NewReader(bytes.NewReader(append(m.head, m.body...)))
			request, err := http.ReadRequest(wire)
			if target.Method == http.MethodConnect { // its URL has a form of its own
				continue
			}
			if err != nil || request.Method != target.Method || request.ContentLength != int64(len(target.Body)) {
				t.Fatalf("%q: %v", m.head, err)
			}
		}
	})
}

func equal(a, b Target) bool {
	return a.Method == b.Method && a.URL.String() == b.URL.String() && bytes.Equal(a.Body, b.Body) && maps.EqualFunc(a.Header, b.Header, slices.Equal)
}
