// An API that authorises each request, and reloads its 20,000 rules from PostgreSQL every second.
package main

import (
	"database/sql"
	"errors"
	"net/http"
	"time"

	"github.com/casbin/casbin/v2"
	"github.com/casbin/casbin/v2/model"
	"github.com/casbin/casbin/v2/persist"
	_ "github.com/lib/pq"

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

// table reads the policy. The service never writes it, so the rest of the adapter is left out.
type table struct {
	persist.Adapter
	db *sql.DB
}

func (t table) LoadPolicy(m model.Model) error {
	rows, err := t.db.Query("SELECT line FROM rules")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var line string
		if err := rows.Scan(&line); err != nil {
			return err
		}
		persist.LoadPolicyLine(line, m)
	}
	return rows.Err()
}

func open() *sql.DB { return service.Must(sql.Open("postgres", service.Postgres)) }

func seed() {
	service.Must(open().Exec(`CREATE TABLE rules AS
		SELECT format('p, role%s, report%s, read', n, n) line FROM generate_series(0, 19) n UNION ALL
		SELECT format('g, user%s, role%s', n, n % 20) FROM generate_series(0, 19979) n`))
}

func routes(mux *http.ServeMux) {
	e := service.Must(casbin.NewSyncedEnforcer(service.Must(model.NewModelFromString(rbac)), table{db: open()}))
	e.StartAutoLoadPolicy(time.Second)
	mux.HandleFunc("GET /reports/{name}", func(w http.ResponseWriter, r *http.Request) {
		allowed, err := e.Enforce(r.FormValue("user"), r.PathValue("name"), "read")
		if err == nil && !allowed {
			err = errors.New("denied")
		}
		service.Reply(w, r.PathValue("name"), err)
	})
}

func main() { service.Main(service.Workload{Seed: seed, Routes: routes}) }
