// Digests is healthy: it hashes as fast as its clients ask, and wastes nothing.
package main

import (
	"fmt"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"golang.org/x/crypto/blake2b"
)

func main() {
	blob := make([]byte, 2<<20)
	service.Run(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%x\n", blake2b.Sum256(blob)) })
}
