// An admin page that saves a policy of 300 rules to PostgreSQL.
package main

import (
	"fmt"
	"net/http"

	"github.com/casbin/casbin/v2"
	"github.com/casbin/casbin/v2/model"
	gormadapter "github.com/casbin/gorm-adapter/v3"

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

func open() *casbin.SyncedEnforcer {
	adapter := service.Must(gormadapter.NewAdapter("postgres", service.Postgres, true))
	return service.Must(casbin.NewSyncedEnforcer(service.Must(model.NewModelFromString(rbac)), adapter))
}

func seed() {
	e := open()
	for i := range 150 {
		service.Must(e.AddPolicy(fmt.Sprint("role", i%15), fmt.Sprint("report", i), "read"))
		service.Must(e.AddGroupingPolicy(fmt.Sprint("user", i), fmt.Sprint("role", i%15)))
	}
}

func routes(mux *http.ServeMux) {
	e := open()
	mux.HandleFunc("POST /policy/save", func(w http.ResponseWriter, _ *http.Request) {
		service.Reply(w, "saved", e.SavePolicy())
	})
}

func main() { service.Main(service.Workload{Seed: seed, Routes: routes}) }
