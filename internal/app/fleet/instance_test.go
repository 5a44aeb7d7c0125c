package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func resolve(listings []Listing, pprofURL string) ([]Instance, error) {
	return Resolve(listings, pprofURL, func(address string) (*collect.Target, error) { return collect.NewTarget(address, collect.Access{}) })
}

func describe(instances []Instance) string {
	var all []string
	for _, in := range instances {
		all = append(all, in.Name+" "+in.Target.String())
	}
	return strings.Join(all, "; ")
}

func TestReadList(t *testing.T) {
	for _, test := range []struct{ text, pprofURL, want string }{
		{"a:1\nb:2", "", "a:1 http://a:1; b:2 http://b:2"},
		{"\ufeff# shop\r\n\r\n  a:1  # canary\r\n\ufeffb:2\r\na:1\r\n", "", "a:1 http://a:1; b:2 http://b:2"},
		{"\xff\xfea\x00:\x001\x00\n\x00", "", "a:1 http://a:1"},
		{"web=a:1\nweb=b:2\nunix:/run/c.sock\n", "", "web http://a:1; web (b:2) http://b:2; unix:/run/c.sock unix:/run/c.sock"},
		{"https://me:secret@a/admin?token=secret\n", "", "https://a/admin https://a/admin"},
		{"10.0.0.1\npod=[::1]:80\n10.0.0.1:90\n", "{host}:6060", "10.0.0.1:6060 http://10.0.0.1:6060; pod http://[::1]:6060"},
		{"https://a\n:81\n", "{host}:{port}/admin", "a:443/admin http://a:443/admin; localhost:81/admin http://localhost:81/admin"},
	} {
		listings, err := ReadList(strings.NewReader(test.text), test.pprofURL != "")
		if err != nil {
			t.Fatalf("%q: %v", test.text, err)
		}
		if instances, err := resolve(listings, test.pprofURL); describe(instances) != test.want {
			t.Errorf("%q: got %q, %v; want %q", test.text, describe(instances), err, test.want)
		}
	}
}

func TestReadListNamesTheBadLine(t *testing.T) {
	for text, want := range map[string]string{
		"address\na:1\n":                        "line 1 has no port",
		"a:1\n\na:1 b:2\n":                      "line 3 is not one target",
		"a:1,b:2\n":                             "line 1 is not one target",
		"a:1\n\"b:2\"\n":                        "line 2 is not one target",
		"http://me:secret@a:x":                  "line 1 is not one target",
		"# nothing\n":                           "lists no instance",
		strings.Repeat("a:1\n", MaxInstances+1): "more than 100,000",
	} {
		_, err := ReadList(strings.NewReader(text), false)
		if collecttest.WantText(t, err, want); strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%v quotes a password", err)
		}
	}
}

func TestSampleDependsOnlyOnTheSeed(t *testing.T) {
	var all []Instance
	for i := range 30 {
		all = append(all, Instance{Listing: Listing{Name: fmt.Sprint("pod-", i)}})
	}
	rapid.Check(t, func(t *rapid.T) {
		n, seed := rapid.IntRange(1, 40).Draw(t, "n"), rapid.Uint64().Draw(t, "seed")
		picked := Sample(all, n, seed)
		if again := Sample(rapid.Permutation(all).Draw(t, "order"), n, seed); !slices.Equal(picked, again) || len(slices.Compact(picked)) != min(n, len(all)) {
			t.Fatalf("picked %v, and then %v", picked, again)
		}
	})
	reached := map[string]bool{}
	for seed := range uint64(100) {
		for _, in := range Sample(all, 5, seed) {
			reached[in.Name] = true
		}
	}
	if len(reached) != len(all) {
		t.Errorf("100 samples reached only %d of %d instances", len(reached), len(all))
	}
}
