// An import that stores 500 readings with one INSERT, with SQL logging on.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"example.com/app/service"
)

type Reading struct {
	ID                 int
	Sensor, Site, Unit string
	Value              float64
	TakenAt, CreatedAt time.Time
}

func open() *gorm.DB {
	file := service.Must(os.Create(filepath.Join(service.Dir, "sql.log")))
	queries := logger.New(log.New(file, "", log.LstdFlags), logger.Config{LogLevel: logger.Info})
	return service.Must(gorm.Open(postgres.Open(service.Postgres), &gorm.Config{Logger: queries}))
}

func seed() { service.Check(open().AutoMigrate(&Reading{})) }

func routes(mux *http.ServeMux) {
	db := open()
	mux.HandleFunc("POST /import", func(w http.ResponseWriter, r *http.Request) {
		readings := make([]Reading, 500)
		for i := range readings {
			readings[i] = Reading{Sensor: fmt.Sprint("sensor-", i), Site: "north", Unit: "celsius", Value: float64(i), TakenAt: time.Now()}
		}
		service.Reply(w, len(readings), db.WithContext(r.Context()).Create(&readings).Error)
	})
}

func main() { service.Main(service.Workload{Seed: seed, Routes: routes}) }
