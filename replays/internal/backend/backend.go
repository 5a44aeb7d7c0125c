// Package backend starts Debian's PostgreSQL and Redis on loopback, behind a password made for the run.
package backend

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/lagwhy/lagwhy/replays/internal/process"
)

var password = rand.Text()

// RedisURL is the URL of a Redis that StartRedis starts at address.
func RedisURL(address string) string { return "redis://:" + password + "@" + address }

// StartRedis starts a Redis that loads its keys from dir, and saves them there when it is stopped.
func StartRedis(ctx context.Context, address, dir string) (*process.Server, error) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		return nil, fmt.Errorf("%w: install Debian's redis-server", err)
	}
	host, port, _ := net.SplitHostPort(address)
	cmd := process.Command(ctx, "redis-server", "-")
	cmd.Dir = dir
	cmd.Stdin = strings.NewReader(fmt.Sprintf("bind %s\nport %s\nsave 86400 1\nrequirepass %s\n", host, port, password))
	return process.Start(cmd, address)
}

// Postgres is a cluster in a temporary folder. It does not sync, so the disk adds no noise.
type Postgres struct {
	bin, dir, address string
	server            *process.Server
}

// StartPostgres makes a cluster and starts it at address.
func StartPostgres(ctx context.Context, address string) (_ *Postgres, err error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return nil, errors.New("no initdb under /usr/lib/postgresql: install Debian's postgresql")
	}
	p := &Postgres{bin: filepath.Dir(found[len(found)-1]), address: address}
	if p.dir, err = os.MkdirTemp("", "lagwhy-postgres"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			os.RemoveAll(p.dir)
		}
	}()
	secret, data := filepath.Join(p.dir, "password"), filepath.Join(p.dir, "data")
	if err := os.WriteFile(secret, []byte(password), 0o600); err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	// With md5, a new connection costs a service no key derivation.
	create := process.Command(ctx, filepath.Join(p.bin, "initdb"), "-D", data, "-U", "replay", "--auth=md5", "--pwfile", secret,
		"--no-sync", "--locale=C.UTF-8", "-E", "UTF8")
	serve := process.Command(ctx, filepath.Join(p.bin, "postgres"), "-D", data, "-h", host, "-p", port, "-k", "",
		"-c", "fsync=off", "-c", "autovacuum=off")
	create.Dir, serve.Dir = p.dir, p.dir
	if err := withoutRoot([]string{p.dir, secret}, create, serve); err != nil {
		return nil, err
	}
	if _, err := process.Output(create); err != nil {
		return nil, err
	}
	p.server, err = process.StartUntil(serve, func() error { return p.Exec(ctx, "postgres", "SELECT 1") })
	return p, err
}

// URL is the URL of one of the cluster's databases.
func (p *Postgres) URL(database string) string {
	return "postgres://replay:" + password + "@" + p.address + "/" + database + "?sslmode=disable"
}

// Exec runs statements in a database, each in a transaction of its own.
func (p *Postgres) Exec(ctx context.Context, database string, statements ...string) error {
	cmd := process.Command(ctx, filepath.Join(p.bin, "psql"), "-X", "-v", "ON_ERROR_STOP=1", p.URL(database))
	cmd.Stdin = strings.NewReader(strings.Join(statements, ";\n"))
	_, err := process.Output(cmd)
	return err
}

// Stop ends the server and removes the cluster.
func (p *Postgres) Stop() {
	p.server.Stop()
	os.RemoveAll(p.dir)
}

// withoutRoot gives files and commands to the user nobody, if this is root: PostgreSQL refuses to run as root.
func withoutRoot(files []string, commands ...*exec.Cmd) error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return fmt.Errorf("PostgreSQL needs a user other than root: %w", err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	for _, file := range files {
		if err := os.Chown(file, uid, gid); err != nil {
			return err
		}
	}
	for _, cmd := range commands {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	return nil
}
