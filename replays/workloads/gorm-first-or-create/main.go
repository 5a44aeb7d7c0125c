// Devices check in and are registered on first sight. A few send an ID that PostgreSQL refuses.
package main

import (
	"fmt"
	"net/http"
	"strconv"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"example.com/app/service"
)

type Device struct {
	ID     int
	Serial string `gorm:"type:uuid;uniqueIndex"`
}

func open() *gorm.DB {
	db := service.Must(gorm.Open(postgres.Open(service.Postgres), &gorm.Config{Logger: logger.Discard}))
	pool := service.Must(db.DB())
	pool.SetMaxOpenConns(10)
	pool.SetMaxIdleConns(10)
	return db
}

func seed() { service.Check(open().AutoMigrate(&Device{})) }

func routes(mux *http.ServeMux) {
	db := open()
	mux.HandleFunc("POST /devices/{n}", func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.PathValue("n"))
		serial := fmt.Sprintf("00000000-0000-4000-8000-%012d", n)
		if n%20 == 0 {
			serial = "unknown"
		}
		var device Device
		service.Reply(w, &device, db.FirstOrCreate(&device, Device{Serial: serial}).Error)
	})
}

func main() { service.Main(service.Workload{Seed: seed, Routes: routes}) }
