// An orders page: each order is joined to its customer, whose addresses are preloaded.
package main

import (
	"fmt"
	"net/http"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"example.com/app/service"
)

type Order struct {
	ID, CustomerID, Cents int
	Customer              Customer
}

type Customer struct {
	ID        int
	Name      string
	Addresses []Address
}

type Address struct {
	ID         int
	CustomerID int `gorm:"index"`
	Street     string
}

func open() *gorm.DB { return service.Must(gorm.Open(postgres.Open(service.Postgres))) }

func seed() {
	db := open()
	service.Check(db.AutoMigrate(&Customer{}, &Address{}, &Order{}))
	var orders []Order
	for i := range 1000 {
		orders = append(orders, Order{Cents: i, Customer: Customer{
			Name: fmt.Sprint("Customer ", i), Addresses: []Address{{Street: "1 High Street"}, {Street: "2 Mill Lane"}},
		}})
	}
	service.Check(db.Create(&orders).Error)
}

func routes(mux *http.ServeMux) {
	db := open()
	mux.HandleFunc("GET /orders", func(w http.ResponseWriter, r *http.Request) {
		var orders []Order
		err := db.WithContext(r.Context()).Joins("Customer").Preload("Customer.Addresses").Order("orders.id").Limit(50).Find(&orders).Error
		service.Reply(w, orders, err)
	})
}

func main() { service.Main(service.Workload{Seed: seed, Routes: routes}) }
