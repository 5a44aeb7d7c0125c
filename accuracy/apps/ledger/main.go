// Ledger answers a bank's terminals over a line protocol on TCP, from
// database/sql and pgx's driver. A child process turns the load's HTTP into that protocol.
package main

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"net"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/app"
	"github.com/lagwhy/lagwhy/accuracy/internal/backends"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func main() {
	listener := service.ListenAnywhere()
	service.Child("terminals", listener.Addr().String(), terminals)

	b := &books{db: service.Must(sql.Open("pgx", app.Backend(backends.PostgresVariable))), joined: service.Fixed()}
	b.db.SetMaxIdleConns(20)
	s := &server{commands: map[string]command{"BALANCE": b.balance, "STATEMENT": b.statement}}
	app.Ready()
	for {
		go s.serve(service.Must(listener.Accept()))
	}
}

type command func(ctx context.Context, account string) (string, error)

type server struct{ commands map[string]command }

func (s *server) serve(conn net.Conn) {
	defer conn.Close()
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if _, err := fmt.Fprintln(conn, s.execute(lines.Text())); err != nil {
			return
		}
	}
}

func (s *server) execute(line string) string {
	verb, account, _ := strings.Cut(line, " ")
	run, known := s.commands[verb]
	if !known {
		return "ERROR unknown command"
	}
	reply, err := run(context.Background(), account)
	if err != nil {
		return "ERROR " + err.Error()
	}
	return "OK " + reply
}
