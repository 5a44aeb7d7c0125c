// Tokens is healthy: it checks a password for each request, and is busy with that
// for about a third of two cores.
package main

import (
	"crypto/rand"
	"fmt"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"golang.org/x/crypto/bcrypt"
)

func main() {
	secret := []byte(rand.Text())
	hash := service.Must(bcrypt.GenerateFromPassword(secret, 6))
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if !service.Failed(w, bcrypt.CompareHashAndPassword(hash, secret)) {
			fmt.Fprintln(w, rand.Text())
		}
	})
}
