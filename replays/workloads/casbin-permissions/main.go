// A page that lists what a user may do, out of 5,000 rules for 100 roles.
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
m = r.obj == p.obj && r.act == p.act && g(r.sub, p.sub)
`

func routes(mux *http.ServeMux) {
	e := service.Must(casbin.NewEnforcer(service.Must(model.NewModelFromString(rbac))))
	for i := range 5000 {
		service.Must(e.AddPolicy(fmt.Sprint("role", i%100), fmt.Sprint("report", i), "read"))
	}
	for i := range 1000 {
		service.Must(e.AddGroupingPolicy(fmt.Sprint("user", i), fmt.Sprint("team", i%20)))
	}
	for i := range 100 {
		service.Must(e.AddGroupingPolicy(fmt.Sprint("team", i%20), fmt.Sprint("role", i)))
	}
	mux.HandleFunc("GET /users/{name}/permissions", func(w http.ResponseWriter, r *http.Request) {
		permissions, err := e.GetImplicitPermissionsForUser(r.PathValue("name"))
		service.Reply(w, permissions, err)
	})
}

func main() { service.Main(service.Workload{Routes: routes}) }
