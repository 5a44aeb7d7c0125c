package labels

import "fmt"

// A library is a package that gets hooks: all of them, or none.
type library struct {
	paths   []string // one for each major version that the hooks fit
	points  []point
	helpers string // imports and declarations for the hooks to use
}

// A point is one thing to record, as a hook for each shape that it has had. The first that fits is taken.
type point []hook

// A hook is code to run while a trace is being written. It is one line, in the oldest Go that the
// library allows, and calls package record's functions as lagwhy_Name. It holds no function
// literal, which would renumber the library's own.
type hook struct {
	in     string // the functions that get it, between spaces, as Name or Type.Name
	having string // text that the package must hold somewhere, if any
	before string // the expression or statement that it goes before; "" for the start
	code   string
}

// libraries is all that run labels. To add one, add its row, and its use to testdata/shop.
var libraries = []library{
	{
		paths: []string{"net/http"},
		points: []point{
			{{in: "Transport.roundTrip", code: `if req.URL != nil { lagwhy_HTTP(req.Method, req.URL.Host) }`}},
			// For a redirect, r.Pattern is the request's path.
			{{in: "ServeMux.ServeHTTP", before: "h.ServeHTTP", code: `mux.lagwhy_route(h, r)`}},
		},
		helpers: `
			func (mux *ServeMux) lagwhy_route(h Handler, r *Request) {
				if !use121 {
					if r.pat != nil {
						lagwhy_Route(r.Method, r.pat.str)
					}
				} else if _, redirects := h.(*redirectHandler); !redirects {
					_, pattern := mux.mux121.handler(stripHostPort(r.Host), r.URL.Path)
					lagwhy_Route(r.Method, pattern)
				}
			}`,
	},
	{
		paths: []string{"database/sql"},
		points: []point{
			{{in: "DB.ExecContext DB.QueryContext", code: `lagwhy_SQL(db.lagwhy_driver(), query)`}},
			{{in: "DB.PrepareContext", code: `lagwhy_Prepare(db.lagwhy_driver(), query)`}},
			{{in: "DB.BeginTx", code: `lagwhy_SQL(db.lagwhy_driver(), "BEGIN")`}},
			{{in: "DB.PingContext", code: `lagwhy_SQL(db.lagwhy_driver(), "PING")`}},
			{{in: "Conn.ExecContext Conn.QueryContext", code: `lagwhy_SQL(c.db.lagwhy_driver(), query)`}},
			{{in: "Conn.PrepareContext", code: `lagwhy_Prepare(c.db.lagwhy_driver(), query)`}},
			{{in: "Conn.BeginTx", code: `lagwhy_SQL(c.db.lagwhy_driver(), "BEGIN")`}},
			{{in: "Conn.PingContext", code: `lagwhy_SQL(c.db.lagwhy_driver(), "PING")`}},
			{{in: "Tx.ExecContext Tx.QueryContext", code: `lagwhy_SQL(tx.db.lagwhy_driver(), query)`}},
			{{in: "Tx.PrepareContext", code: `lagwhy_Prepare(tx.db.lagwhy_driver(), query)`}},
			{{in: "Tx.Commit", before: "withLock", code: `lagwhy_SQL(tx.db.lagwhy_driver(), "COMMIT")`}},
			{{in: "Tx.rollback", before: "withLock", code: `lagwhy_SQL(tx.db.lagwhy_driver(), "ROLLBACK")`}},
			// A statement that holds only an error has no database.
			{{in: "Stmt.ExecContext Stmt.QueryContext", code: `if s.db != nil { lagwhy_SQL(s.db.lagwhy_driver(), s.query) }`}},
		},
		helpers: `
			import "reflect"

			func (db *DB) lagwhy_driver() string {
				t := reflect.TypeOf(db.connector)
				if named, ok := db.connector.(dsnConnector); ok {
					t = reflect.TypeOf(named.driver)
				}
				if t == nil {
					return ""
				}
				if t.Kind() == reflect.Pointer {
					t = t.Elem()
				}
				return t.PkgPath()
			}`,
	},
	{
		paths: []string{"github.com/jackc/pgx/v5", "github.com/jackc/pgx/v4"},
		// Pools, transactions and the driver for database/sql all come through these.
		points: []point{
			{{in: "Conn.Exec Conn.Query", code: `c.lagwhy_query(sql, false)`}},
			{{in: "Conn.CopyFrom", code: `lagwhy_Postgres("COPY "+tableName.Sanitize()+" FROM STDIN", false)`}},
			{{in: "Conn.Ping", code: `lagwhy_Postgres("PING", false)`}},
			{pgxBatch("b.QueuedQueries", "SQL"), pgxBatch("b.queuedQueries", "query"), pgxBatch("b.items", "query")},
		},
		helpers: `
			func (c *Conn) lagwhy_query(sql string, more bool) {
				if prepared := c.preparedStatements[sql]; prepared != nil {
					sql = prepared.SQL
				}
				lagwhy_Postgres(sql, more)
			}`,
	},
	{
		paths: []string{"github.com/redis/go-redis/v9", "github.com/go-redis/redis/v8"},
		// These come after the commands that set a new connection up.
		points: []point{
			{{in: "baseClient._process", before: "cn.WithWriter", code: `lagwhy_Redis(cmd.Name(), false)`}},
			{{in: "writeCmds", code: `if len(cmds) > 0 { lagwhy_Redis(cmds[0].Name(), len(cmds) > 1) }`}},
		},
	},
	{
		paths: []string{"github.com/gomodule/redigo/redis"},
		points: []point{
			{{in: "conn.DoWithTimeout conn.DoContext conn.Send", code: `if cmd != "" { lagwhy_Redis(cmd, false) }`}},
		},
	},
	{
		paths: []string{"google.golang.org/grpc"},
		points: []point{
			{{in: "newClientStream", code: `lagwhy_GRPC(method)`}},
			// Without info the service is unknown, and the method whatever a client chose to send.
			{
				{in: "Server.processRPC", code: `if info != nil { lagwhy_Route("", stream.Method()) }`},
				{in: "Server.processUnaryRPC Server.processStreamingRPC", code: `if info != nil { lagwhy_Route("", stream.Method()) }`},
			},
		},
	},
	{
		paths:  []string{"github.com/go-chi/chi/v5", "github.com/go-chi/chi"},
		points: []point{{{in: "Mux.routeHTTP", before: "h.ServeHTTP", code: `lagwhy_Route(r.Method, rctx.RoutePatterns...)`}}},
	},
	{
		paths:  []string{"github.com/gin-gonic/gin"},
		points: []point{{{in: "Engine.handleHTTPRequest", before: "c.Next", code: `lagwhy_Route(c.Request.Method, c.fullPath)`}}},
	},
	{
		paths: []string{"github.com/labstack/echo/v4", "github.com/labstack/echo/v5"},
		// Context.Path is no use: for a request that matches nothing, older releases give its path.
		points: []point{{
			{in: "DefaultRouter.Route", before: "c.SetPath(rPath)", code: `if matchedRouteMethod != nil { lagwhy_Route(c.Request().Method, rPath) }`},
			{in: "Router.Find", before: "ctx.path = rPath", code: `if matchedRouteMethod != nil { lagwhy_Route(method, rPath) }`},
			{in: "Router.Find", before: "ctx.path = currentNode.ppath", code: `lagwhy_Route(method, currentNode.ppath)`},
		}},
	},
	{
		paths: []string{"github.com/gorilla/mux"},
		points: []point{{{
			in: "Router.ServeHTTP", before: "handler.ServeHTTP",
			code: `if match.Route != nil && match.MatchErr == nil { pattern, _ := match.Route.GetPathTemplate(); lagwhy_Route(req.Method, pattern) }`,
		}}},
	},
}

func pgxBatch(queries, text string) hook {
	code := fmt.Sprintf(`if q := %s; len(q) > 0 { c.lagwhy_query(q[0].%s, len(q) > 1) }`, queries, text)
	return hook{in: "Conn.SendBatch", having: queries, code: code}
}
