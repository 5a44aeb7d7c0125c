// A shop with prepared statements and a pool of four. A checkout holds a transaction over a call to
// its payment provider, and a basket is read with an IN list, so that new statements keep coming.
package main

import (
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"example.com/app/service"
)

type Product struct{ ID, Cents int }

type Order struct {
	ID, Cents int
	Paid      bool
}

type shop struct{ db *gorm.DB }

func open() *gorm.DB {
	db := service.Must(gorm.Open(postgres.Open(service.Postgres), &gorm.Config{PrepareStmt: true, Logger: logger.Discard}))
	pool := service.Must(db.DB())
	pool.SetMaxOpenConns(4)
	pool.SetMaxIdleConns(4)
	return db
}

func seed() {
	db := open()
	service.Check(db.AutoMigrate(&Product{}, &Order{}))
	service.Check(db.Exec("INSERT INTO products SELECT n, n FROM generate_series(1, 1000) n").Error)
}

// provider takes 30 ms as a rule, and 250 ms for one payment in twenty.
func provider(l net.Listener) {
	service.Check(http.Serve(l, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if rand.N(20) == 0 {
			time.Sleep(220 * time.Millisecond)
		}
		time.Sleep(30 * time.Millisecond)
	})))
}

func (s shop) checkout(w http.ResponseWriter, _ *http.Request) {
	db := s.db // no request context: a payment goes on if the client leaves
	var basket []Product
	if err := db.Find(&basket, rand.Perm(1000)[:1+rand.N(200)]).Error; err != nil {
		service.Reply(w, nil, err)
		return
	}
	var order Order
	for _, p := range basket {
		order.Cents += p.Cents
	}
	err := db.Transaction(func(tx *gorm.DB) error {
		if err := tx.Create(&order).Error; err != nil {
			return err
		}
		reply, err := http.Post("http://"+service.Peer+"/charge", "", nil)
		if err != nil {
			return err
		}
		reply.Body.Close()
		return tx.Model(&order).Update("paid", true).Error
	})
	service.Reply(w, order, err)
}

func routes(mux *http.ServeMux) {
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = 16
	mux.HandleFunc("POST /checkout", shop{open()}.checkout)
}

func main() { service.Main(service.Workload{Seed: seed, Peer: provider, Routes: routes}) }
