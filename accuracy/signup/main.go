// Signup validates a batch of new accounts.
package main

import (
	"fmt"
	"net/http"

	"github.com/go-playground/validator/v10"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type account struct {
	Name    string `validate:"required,min=2,max=64"`
	Country string `validate:"required,len=2"`
	Age     int    `validate:"gte=16,lte=130"`
}

var shared = validator.New()

func (a *account) validate() error {
	rules := shared
	if !service.Fixed() {
		rules = validator.New()
	}
	return rules.Struct(a)
}

func main() {
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		const batch = 60
		for i := range batch {
			if service.Failed(w, (&account{"Sample", "NZ", 20 + i}).validate()) {
				return
			}
		}
		fmt.Fprintln(w, batch, "accepted")
	})
}
