// Matcher is a service whose live charts cause the lag that they show.
package main

import (
	"github.com/lagwhy/lagwhy/internal/app/demo/matcher"
	"github.com/lagwhy/lagwhy/internal/app/demo/service"
)

func main() {
	service.Main("127.0.0.1:8085", matcher.New)
}
