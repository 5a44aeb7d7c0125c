package backends

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
)

//go:embed schema.sql
var schema string

func (s *Set) postgresURL(address string) string {
	return "postgres://apps:" + s.password + "@" + address + "/postgres?sslmode=disable"
}

// postgresProgram finds one of PostgreSQL's programs, which Debian keeps off the PATH.
func postgresProgram(name string) (string, error) {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		return found[len(found)-1], nil
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w: install Debian's postgresql", err)
	}
	return path, nil
}

func (s *Set) startPostgres(ctx context.Context) error {
	initdb, err := postgresProgram("initdb")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "lagwhy-postgres")
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, func() { os.RemoveAll(dir) })
	secret, data := filepath.Join(dir, "password"), filepath.Join(dir, "data")
	if err := os.WriteFile(secret, []byte(s.password), 0o600); err != nil {
		return err
	}
	if s.postgres, err = s.newRoute(); err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(s.postgres.near)

	// With md5, a new connection costs an app no key derivation.
	create := exec.CommandContext(ctx, initdb, "-D", data, "-U", "apps", "--auth=md5", "--pwfile", secret, "--no-sync", "--locale=C", "-E", "UTF8")
	server := exec.Command(filepath.Join(filepath.Dir(initdb), "postgres"), "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "",
		"-c", "fsync=off", "-c", "autovacuum=off", "-c", "jit=off", "-c", "max_parallel_workers_per_gather=0")
	create.Dir, server.Dir = dir, dir
	if err := withoutRoot([]string{dir, secret}, create, server); err != nil {
		return err
	}
	if output, err := create.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	var conn *pgx.Conn
	if err := s.supervise(ctx, server, func() (err error) {
		conn, err = pgx.Connect(ctx, s.postgresURL(s.postgres.near))
		return err
	}); err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, schema); err != nil {
		return fmt.Errorf("schema.sql: %w", err)
	}
	_, err = conn.Exec(ctx, "VACUUM ANALYZE")
	return err
}

func (s *Set) startRedis(ctx context.Context) (err error) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		return fmt.Errorf("%w: install Debian's redis-server", err)
	}
	if s.redis, err = s.newRoute(); err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(s.redis.near)
	server := exec.Command("redis-server", "-")
	server.Stdin = strings.NewReader("bind 127.0.0.1\nport " + port + "\nsave \"\"\ndbfilename none.rdb\nrequirepass " + s.password + "\n")
	if err := s.supervise(ctx, server, func() error {
		conn, err := net.Dial("tcp", s.redis.near)
		if err != nil {
			return err
		}
		return conn.Close()
	}); err != nil {
		return err
	}

	client := redis.NewClient(&redis.Options{Addr: s.redis.near, Password: s.password})
	defer client.Close()
	_, err = client.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.Set(ctx, "session:demo", "7", 0)
		for i := range 200 {
			p.Set(ctx, fmt.Sprint("post:", i), fmt.Sprintf(`{"id": %d, "author": "user%d", "text": "Post number %d"}`, i, i%23, i), 0)
			p.RPush(ctx, "timeline:7", fmt.Sprint("post:", i))
		}
		for i := range 18 {
			p.SAdd(ctx, "following:7", fmt.Sprint("user", i))
		}
		return nil
	})
	return err
}

// supervise starts a server, which Stop ends, and returns once ready succeeds.
func (s *Set) supervise(ctx context.Context, server *exec.Cmd, ready func() error) error {
	var log strings.Builder
	server.Stdout, server.Stderr = &log, &log
	dieWithParent(server)
	if err := server.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait()
		close(exited)
	}()
	s.cleanups = append(s.cleanups, func() {
		_ = server.Process.Signal(os.Interrupt) // to both servers, a quick and clean end
		<-exited
	})

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-exited:
			return fmt.Errorf("%s ended:\n%s", filepath.Base(server.Path), &log)
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("%s did not answer", filepath.Base(server.Path)), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
