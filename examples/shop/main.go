// Shop is a checkout service whose background sweep holds a lock that requests need.
package main

import (
	"github.com/lagwhy/lagwhy/internal/app/demo/service"
	"github.com/lagwhy/lagwhy/internal/app/demo/shop"
)

func main() {
	service.Main("127.0.0.1:8080", shop.New)
}
