package gotype

import "testing"

func TestNames(t *testing.T) {
	for _, c := range []struct{ full, short, pkg, name string }{
		{"main.server", "main.server", "main", "server"},
		{"example.com/shop/v2.Cart", "shop.Cart", "example.com/shop/v2", "Cart"},
		{"gopkg.in/yaml%2ev3.Node", "yaml.Node", "gopkg.in/yaml.v3", "Node"},
		{"k8s.io/api/core/v1.Pod", "v1.Pod", "k8s.io/api/core/v1", "Pod"},
		{"example.com/lru.Cache[string,*example.com/shop.Cart]", "lru.Cache[string,*shop.Cart]", "example.com/lru", "Cache"},
		{"main.entry·1", "main.entry·1", "main", "entry"},
		{"map[string][]*net/http.Cookie", "map[string][]*http.Cookie", "", ""},
		{"*main.server", "*main.server", "", ""},
		{"chan net.Conn", "chan net.Conn", "", ""},
		{`go.shape.struct { ID int "json:\"id\"" }`, "struct { ID int }", "", ""},
	} {
		typ := &Type{Name: c.full}
		if pkg, name := typ.Declared(); typ.Short() != c.short || pkg != c.pkg || name != c.name {
			t.Errorf("%s is %s, declared in %q as %q", c.full, typ.Short(), pkg, name)
		}
	}
}
