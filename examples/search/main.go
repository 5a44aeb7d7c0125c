// Search is a news search that makes garbage in a loop.
package main

import (
	"github.com/lagwhy/lagwhy/internal/demo/search"
	"github.com/lagwhy/lagwhy/internal/demo/service"
)

func main() {
	service.Main("127.0.0.1:8083", search.New)
}
