// Careless puts the secret from its environment wherever a program can.
package main

import (
	"context"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"time"
)

func main() {
	secret := os.Getenv("SECRET")
	labels := pprof.Labels("url", "/orders?sig="+secret, "user", secret)
	pprof.Do(context.Background(), labels, func(ctx context.Context) {
		go func() { select {} }()
		go func() {
			for {
				runtime.GC()
			}
		}()
		for end := time.Now().Add(200 * time.Millisecond); time.Now().Before(end); {
			ctx, task := trace.NewTask(ctx, "GET /orders?sig="+secret)
			trace.WithRegion(ctx, "dial db://app:"+secret+"@db", func() {
				trace.Log(ctx, "who", secret)
				trace.Log(ctx, "lagwhy.sql", "SELECT 1 WHERE token = ?")
				log.Print(secret)
			})
			task.End()
		}
	})
}
