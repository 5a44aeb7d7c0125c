// Inbox reads a counter from Redis, while consumers wait on Redis for jobs.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"github.com/redis/go-redis/v9"
)

const poolSize = 8

func consume(client *redis.Client) {
	for {
		err := client.XRead(context.Background(), &redis.XReadArgs{Streams: []string{"jobs", "$"}, Block: 300 * time.Millisecond}).Err()
		if !errors.Is(err, redis.Nil) {
			service.Check(err)
		}
	}
}

func unread(ctx context.Context, client *redis.Client) (int, error) {
	return client.Get(ctx, "unread").Int()
}

func main() {
	address := service.ChildPerConn("redis", serveRedis)
	connect := func() *redis.Client {
		return redis.NewClient(&redis.Options{Addr: address, PoolSize: poolSize, Protocol: 2, DisableIdentity: true})
	}
	client := connect()
	jobs := client
	if service.Fixed() {
		jobs = connect()
	}
	for range poolSize - 1 {
		go consume(jobs)
	}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if n, err := unread(r.Context(), client); !service.Failed(w, err) {
			fmt.Fprintln(w, n)
		}
	})
}

// serveRedis stands in for a Redis 6 ms away whose job stream stays empty.
func serveRedis(conn net.Conn) {
	lines := bufio.NewScanner(conn)
	for lines.Scan() {
		var words int
		if _, err := fmt.Sscanf(lines.Text(), "*%d", &words); err != nil {
			return
		}
		var command string
		for i := 0; i < 2*words && lines.Scan(); i++ { // a length, then a word
			if i == 1 {
				command = strings.ToLower(lines.Text())
			}
		}
		switch command {
		case "get":
			time.Sleep(6 * time.Millisecond)
			fmt.Fprint(conn, "$1\r\n7\r\n")
		case "xread":
			time.Sleep(300 * time.Millisecond)
			fmt.Fprint(conn, "*-1\r\n")
		default:
			fmt.Fprint(conn, "-ERR unknown command\r\n")
		}
	}
}
