// Orders is a list of orders that fetches each customer in a call of its own.
package main

import (
	"github.com/lagwhy/lagwhy/internal/app/demo/orders"
	"github.com/lagwhy/lagwhy/internal/app/demo/service"
)

func main() {
	service.Main("127.0.0.1:8086", orders.New)
}
