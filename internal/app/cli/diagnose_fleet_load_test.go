package cli

import (
	"net/http"
	"testing"

	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/collect/load/dnsload"
)

func TestAimLoadChangesOnlyTheAddressOfACopy(t *testing.T) {
	web, _ := load.Get("http://a:1/search")
	web.HTTP.Targets[0].Header, web.HTTP.Targets[0].Body = http.Header{"Tenant": {"x"}}, []byte("body")
	aimed, err := aimLoad(web, "http://b:2/search")
	if err != nil {
		t.Fatal(err)
	}
	if to := aimed.HTTP.Targets[0]; to.URL.Host != "b:2" || to.Header.Get("Tenant") != "x" || string(to.Body) != "body" || web.HTTP.Targets[0].URL.Host != "a:1" {
		t.Errorf("%+v became %+v", web.HTTP, aimed.HTTP)
	}

	dns := load.Plan{DNS: &dnsload.Options{Host: "a", Port: 1, TCP: true, Queries: make([]dnsload.Query, 3)}}
	if aimed, err = aimLoad(dns, "dns://b:2"); err != nil {
		t.Fatal(err)
	}
	if to := aimed.DNS; to.Host != "b" || to.Port != 2 || !to.TCP || len(to.Queries) != 3 || dns.DNS.Host != "a" {
		t.Errorf("%+v became %+v", dns.DNS, to)
	}
}
