// Digests wastes nothing, but hashes until its processors run out.
package main

import (
	"fmt"
	"net/http"
	"runtime"

	"golang.org/x/crypto/blake2b"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func main() {
	runtime.GOMAXPROCS(2) // so that they run out on any machine
	blob := make([]byte, 2<<20)
	service.Run(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%x\n", blake2b.Sum256(blob)) })
}
