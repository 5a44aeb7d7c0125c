package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/replays/internal/backend"
	"github.com/lagwhy/lagwhy/replays/internal/process"
	"github.com/lagwhy/lagwhy/replays/internal/servers"
)

// A stage is a replay made ready: both sides built and seeded.
//
// The state of a service is a folder, which holds Redis's keys too, and a PostgreSQL database.
// Each side seeds its own once, and every run starts from a fresh copy.
type stage struct {
	*replay
	programs map[side]program
	dir      string
	postgres *backend.Postgres // nil unless needed

	addr, pprof, spare, redis, peer string
}

// working names the folder and the database that a run may change.
const working = "working"

func newStage(ctx context.Context, b builder, r *replay) (_ *stage, err error) {
	st := &stage{replay: r, programs: map[side]program{}}
	for _, s := range sides {
		if st.programs[s], err = b.build(ctx, r, s); err != nil {
			return nil, fmt.Errorf("building %s: %w", r.version(s), err)
		}
	}
	free, err := process.Addresses(6)
	if err != nil {
		return nil, err
	}
	st.addr, st.pprof, st.spare, st.redis, st.peer = free[0], free[1], free[2], free[3], free[4]
	if st.dir, err = os.MkdirTemp("", "lagwhy-replay"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			st.close()
		}
	}()
	if r.needs("postgres") {
		if st.postgres, err = backend.StartPostgres(ctx, free[5]); err != nil {
			return nil, err
		}
	}
	for _, s := range sides {
		if err := st.seed(ctx, s); err != nil {
			return nil, fmt.Errorf("seeding %s: %w", r.version(s), err)
		}
	}
	return st, nil
}

func (st *stage) close() {
	if st.postgres != nil {
		st.postgres.Stop()
	}
	os.RemoveAll(st.dir)
}

func (st *stage) site() servers.Site {
	site := servers.Site{Addr: st.addr, Pprof: st.pprof, Spare: st.spare, Dir: filepath.Join(st.dir, working)}
	if st.postgres != nil {
		site.Postgres = st.postgres.URL(working)
	}
	return site
}

// seed fills the working state, and puts it aside under the side's name.
func (st *stage) seed(ctx context.Context, s side) error {
	if err := os.Mkdir(st.site().Dir, 0o755); err != nil {
		return err
	}
	if err := st.sql(ctx, "postgres", "CREATE DATABASE "+working); err != nil {
		return err
	}
	err := st.withRedis(ctx, func() error {
		if st.Server == "" {
			_, err := process.Output(st.command(ctx, s, "seed"))
			return err
		}
		server := servers.All[st.Server]
		if server.Volatile {
			return nil
		}
		return st.serving(ctx, s, func(*process.Server) error { return server.Seed(ctx, st.site(), st.programs[s].binary) })
	})
	if err != nil {
		return err
	}
	if err := st.sql(ctx, working, "VACUUM ANALYZE"); err != nil {
		return err
	}
	if err := st.sql(ctx, "postgres", "ALTER DATABASE "+working+" RENAME TO seed_"+string(s)); err != nil {
		return err
	}
	return os.Rename(st.site().Dir, filepath.Join(st.dir, string(s)))
}

// fresh calls f with the side's seeded state in place and its backends up. The service itself is not started.
func (st *stage) fresh(ctx context.Context, s side, f func() error) error {
	if err := replaceDir(st.site().Dir, filepath.Join(st.dir, string(s))); err != nil {
		return err
	}
	if err := st.sql(ctx, "postgres", "DROP DATABASE IF EXISTS "+working+" WITH (FORCE)",
		"CREATE DATABASE "+working+" TEMPLATE seed_"+string(s)); err != nil {
		return err
	}
	if st.needs("peer") {
		// Both sides meet the same peer.
		peer, err := process.Start(st.command(ctx, before, "peer"), st.peer)
		if err != nil {
			return err
		}
		defer peer.Stop()
	}
	return st.withRedis(ctx, f)
}

func (st *stage) sql(ctx context.Context, database string, statements ...string) error {
	if st.postgres == nil {
		return nil
	}
	return st.postgres.Exec(ctx, database, statements...)
}

func (st *stage) withRedis(ctx context.Context, f func() error) error {
	if st.needs("redis") {
		redis, err := backend.StartRedis(ctx, st.redis, st.site().Dir)
		if err != nil {
			return err
		}
		defer redis.Stop()
	}
	return f()
}

// serving calls f while the side's service runs.
func (st *stage) serving(ctx context.Context, s side, f func(*process.Server) error) error {
	args := []string{"serve"}
	server, found := servers.All[st.Server]
	if found {
		var err error
		if args, err = server.Args(st.site()); err != nil {
			return err
		}
	}
	service, err := process.Start(st.command(ctx, s, args...), st.addr)
	if err != nil {
		return err
	}
	defer service.Stop()
	if server.Volatile {
		if err := server.Seed(ctx, st.site(), st.programs[s].binary); err != nil {
			return err
		}
	}
	return f(service)
}

func (st *stage) command(ctx context.Context, s side, args ...string) *exec.Cmd {
	site := st.site()
	cmd := process.Command(ctx, st.programs[s].binary, args...)
	cmd.Dir = site.Dir
	cmd.Env = append(os.Environ(), "REPLAY_ADDR="+st.addr, "REPLAY_PPROF="+st.pprof, "REPLAY_PEER="+st.peer,
		"REPLAY_DIR="+site.Dir, "REPLAY_POSTGRES="+site.Postgres, "REPLAY_REDIS="+backend.RedisURL(st.redis))
	return cmd
}

// target returns where the service serves pprof, or "" if it does not.
func (st *stage) target() string {
	if st.Server == "" {
		return st.pprof
	}
	return st.expand(servers.All[st.Server].Target)
}

// load returns the URL and the flags of the load.
func (st *stage) load(duration string) []string {
	args := slices.Clone(st.Load)
	for i := range args {
		args[i] = st.expand(args[i])
	}
	return append(args, "--duration", duration, "--format", "json")
}

func (st *stage) expand(s string) string {
	return strings.NewReplacer("{addr}", st.addr, "{pprof}", st.pprof, "{dir}", st.site().Dir).Replace(s)
}
