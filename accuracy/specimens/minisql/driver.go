// Package minisql is a database/sql driver, named "minisql", and its server.
//
// A statement is one line, with each argument after a tab. The reply is a line
// for each row, which is one integer, and then an empty line.
package minisql

import (
	"bufio"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
)

func init() { sql.Register("minisql", tcpDriver{}) }

type tcpDriver struct{}

func (tcpDriver) Open(address string) (driver.Conn, error) {
	socket, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	return &conn{socket, bufio.NewReader(socket)}, nil
}

type conn struct {
	net.Conn
	replies *bufio.Reader
}

func (*conn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (*conn) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }

func (c *conn) QueryContext(_ context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	for _, arg := range args {
		query += fmt.Sprint("\t", arg.Value)
	}
	if _, err := fmt.Fprintln(c, query); err != nil {
		return nil, driver.ErrBadConn
	}
	if _, err := c.replies.Peek(1); err != nil {
		return nil, err
	}
	return &rows{replies: c.replies}, nil
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	rows, err := c.QueryContext(ctx, query, args)
	if err != nil {
		return nil, err
	}
	return driver.RowsAffected(1), rows.Close()
}

type rows struct {
	replies *bufio.Reader
	ended   bool
}

func (*rows) Columns() []string { return []string{"value"} }

func (r *rows) Next(row []driver.Value) error {
	line, err := r.replies.ReadString('\n')
	if err != nil {
		r.ended = true
		return driver.ErrBadConn
	}
	if r.ended = line == "\n"; r.ended {
		return io.EOF
	}
	row[0] = strings.TrimSpace(line)
	return nil
}

// Close reads what is left, so that the connection can take another statement.
func (r *rows) Close() error {
	for row := make([]driver.Value, 1); !r.ended; {
		if err := r.Next(row); errors.Is(err, driver.ErrBadConn) {
			return err
		}
	}
	return nil
}
