package minisql

import (
	"bufio"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// costs holds how long a statement on each table takes. Any other takes a moment.
var costs = map[string]time.Duration{
	"carts": 2 * time.Millisecond,
	"pages": 20 * time.Millisecond,
	"sales": 60 * time.Millisecond,
}

var (
	table = regexp.MustCompile(`(?:FROM|UPDATE) (\w+)`)
	limit = regexp.MustCompile(`LIMIT (\d+)`)
)

// Serve answers one client. A statement yields as many rows as its LIMIT, or one.
func Serve(client net.Conn) {
	for statements := bufio.NewScanner(client); statements.Scan(); {
		cost, count := 200*time.Microsecond, 1
		if match := table.FindStringSubmatch(statements.Text()); match != nil {
			cost = max(cost, costs[match[1]])
		}
		if match := limit.FindStringSubmatch(statements.Text()); match != nil {
			count, _ = strconv.Atoi(match[1])
		}
		time.Sleep(cost)
		var reply strings.Builder
		for id := range count {
			fmt.Fprintln(&reply, id+1)
		}
		fmt.Fprintln(client, reply.String())
	}
}
