// Lagwhy tells an engineer why a Go service is slow and where to fix it.
package main

import (
	"os"

	"github.com/lagwhy/lagwhy/internal/app/cli"
)

func main() {
	os.Exit(cli.Main())
}
