//go:build live && linux

package labels_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/collect/launch"
)

const shopLabels = `
# pgx v5
sql CREATE TABLE notes (body text)
sql INSERT INTO notes VALUES (…)
sql COPY "notes" FROM STDIN
sql PING
sql SELECT ?, ?, ?, ?, ?, ? ? FROM "notes" WHERE body IN (…) LIMIT ?
sql begin
sql DELETE FROM notes WHERE body = ?; …
sql commit
# pgx v4
sql SELECT ?
sql DELETE FROM notes WHERE body = ?
# database/sql over pgx
sql SELECT ?, ?, ?, ?, ?, ? ? FROM "notes" WHERE body IN (…) LIMIT ?
sql begin
sql UPDATE notes SET body = ? WHERE body = $1
sql UPDATE notes SET body = ? WHERE body = $1
sql rollback
# database/sql over lib/pq
sql SELECT ?, ?, ?, ?, ?, ? ? FROM "notes" WHERE body IN (…) LIMIT ?
sql BEGIN
sql UPDATE notes SET body = ? WHERE body = $1
sql UPDATE notes SET body = ? WHERE body = $1
sql ROLLBACK
# go-redis v9
redis SET
redis ?
redis GET; …
# go-redis v8
redis GET
# redigo
redis GET
# grpc
grpc /grpc.health.v1.Health/Check
route /grpc.health.v1.Health/Check
grpc /grpc.health.v1.Health/Watch
route /grpc.health.v1.Health/Watch
grpc /no.Such/Method
# chi v5
route GET /api/
route GET /api/*
route GET /api/orders/{id}
# chi v1
route GET /api/orders/{id}
# gin
route GET /api/orders/:id
# echo v4
route GET /api/orders/:id
# echo v5
route GET /api/orders/:id
# gorilla
route GET /api/orders/{id}`

func TestLibrariesOnRealServers(t *testing.T) {
	postgres, redis := startPostgres(t), startRedis(t)
	t.Run("in the trace", func(t *testing.T) { testEachLibrary(t, postgres, redis) })
	t.Run("in the report", func(t *testing.T) { testReport(t, postgres, redis) })
}

func testEachLibrary(t *testing.T, postgres, redis string) {
	// The tag spares the test a large dependency of gin's.
	o := run(t, "testdata/shop", launch.BuildOptions{Flags: []string{"-tags=nomsgpack"}}, postgres, redis)
	// What sets a connection up depends on the server, but must come before the command that it is for.
	setUp := regexp.MustCompile(`(?:redis (?:HELLO|AUTH|CLIENT).*\n)+redis `)
	o.labels = strings.Split(setUp.ReplaceAllString(strings.Join(o.labels, "\n"), "redis "), "\n")
	o.want(t, shopLabels)
}

func testReport(t *testing.T, postgres, redis string) {
	backend, address, dir := startBackend(t), collecttest.FreeAddress(t), t.TempDir()
	var targets string
	for _, route := range []string{"orders", "carts", "prices", "stock"} {
		targets += "GET http://" + address + "/" + route + "/7?secret-query\n"
	}
	check(t, os.WriteFile(filepath.Join(dir, "targets"), []byte(targets), 0o600))
	saved := filepath.Join(dir, "saved.lagwhy")
	cmd := exec.Command(testenv.Lagwhy(t), "run", "./service", "--targets", filepath.Join(dir, "targets"), "--rate", "40", "--duration", "3s",
		"--slow", "10ms", "--no-source", "-v", "-o", saved, "--", address, postgres, redis, backend)
	cmd.Dir, cmd.Stderr = "testdata/shop", t.Output()
	report, err := cmd.Output()
	check(t, err)
	t.Logf("%s", report)
	collecttest.WantText(t, string(report), "GET /orders/{id}", "GET /carts/{id}", "GET /prices/{id}", "GET /stock/{id}",
		"SELECT pg_sleep(?) WHERE ? <> $1", "BLPOP", "GET "+backend, "/grpc.health.v1.Health/Check")
	wantNoSecret(t, saved)
}

// startBackend answers any HTTP request, and any gRPC call with an empty message.
func startBackend(t *testing.T) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if time.Sleep(2 * time.Millisecond); r.ProtoMajor == 2 {
			w.Header().Set("Content-Type", "application/grpc")
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
			_, _ = w.Write(make([]byte, 5))
		}
	}))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func startRedis(t *testing.T) string {
	address := collecttest.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	server := exec.Command(testenv.Program(t, "redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass", "secret-password")
	server.Dir, server.SysProcAttr = t.TempDir(), new(syscall.SysProcAttr)
	supervise(t, server, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

func startPostgres(t *testing.T) string {
	// Debian keeps these off the PATH.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		found = []string{testenv.Program(t, "initdb")}
	}
	dir, err := os.MkdirTemp("", "lagwhy-postgres")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	var owner *syscall.Credential
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		nobody, err := user.Lookup("nobody")
		check(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		check(t, os.Chown(dir, uid, gid))
		owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(found[0]), name), args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	check(t, os.WriteFile(filepath.Join(dir, "password"), []byte("secret-password"), 0o644))
	if output, err := command("initdb", "-D", "data", "-U", "shop", "--auth=md5", "--pwfile=password", "--no-sync", "--locale=C", "-E", "UTF8").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	address := collecttest.FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	supervise(t, command("postgres", "-D", "data", "-h", host, "-p", port, "-k", "", "-c", "fsync=off"), func() bool {
		return command("pg_isready", "-h", host, "-p", port).Run() == nil
	})
	return address
}

// supervise runs a server until the test ends, and returns once it is ready.
func supervise(t *testing.T, server *exec.Cmd, ready func() bool) {
	var log strings.Builder
	server.Stdout, server.Stderr, server.SysProcAttr.Pdeathsig = &log, &log, syscall.SIGINT
	check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt)
		if _ = server.Wait(); t.Failed() {
			t.Logf("%s said:\n%s", filepath.Base(server.Path), &log)
		}
	})
	for deadline := time.Now().Add(time.Minute); !ready(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s did not come up", server.Path)
		}
	}
}
