package kv

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"time"
)

// Serve answers one client, as a store on a nearby host would. A key's value is its name in capitals.
func Serve(client net.Conn) {
	for commands := bufio.NewScanner(client); commands.Scan(); {
		time.Sleep(200 * time.Microsecond)
		fmt.Fprintln(client, strings.ToUpper(strings.TrimPrefix(commands.Text(), "GET ")))
	}
}
