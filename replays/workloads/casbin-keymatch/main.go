// A gateway's check of a path against 300 rules with keyMatch4.
package main

import (
	"fmt"
	"net/http"

	"github.com/casbin/casbin/v2"
	"github.com/casbin/casbin/v2/model"

	"example.com/app/service"
)

const rbac = `
[request_definition]
r = sub, obj, act
[policy_definition]
p = sub, obj, act
[role_definition]
g = _, _
[policy_effect]
e = some(where (p.eft == allow))
[matchers]
m = g(r.sub, p.sub) && keyMatch4(r.obj, p.obj) && r.act == p.act
`

func routes(mux *http.ServeMux) {
	e := service.Must(casbin.NewEnforcer(service.Must(model.NewModelFromString(rbac))))
	for i := range 300 {
		service.Must(e.AddPolicy("staff", fmt.Sprintf("/api/tenants/{tenant}/resource%d/{id}", i), "GET"))
	}
	service.Must(e.AddGroupingPolicy("user1", "staff"))
	mux.HandleFunc("GET /api/", func(w http.ResponseWriter, r *http.Request) {
		allowed, err := e.Enforce("user1", r.URL.Path, r.Method)
		service.Reply(w, allowed, err)
	})
}

func main() { service.Main(service.Workload{Routes: routes}) }
