//go:build !unix

package main

import "log"

func ownCPU() int64 {
	log.Fatal("this benchmark needs getrusage: run it on Linux or macOS")
	return 0
}
