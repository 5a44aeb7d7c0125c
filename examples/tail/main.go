// Tail is a wiki whose p99 jumps while the machine is idle.
package main

import (
	"github.com/lagwhy/lagwhy/internal/app/demo/service"
	"github.com/lagwhy/lagwhy/internal/app/demo/tail"
)

func main() {
	service.Main("127.0.0.1:8082", tail.New)
}
