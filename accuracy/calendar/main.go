// Calendar loads a time zone for each meeting that it lists.
package main

import (
	"fmt"
	"net/http"
	"time"
	_ "time/tzdata"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

var zones = []string{"America/New_York", "Europe/London", "Australia/Sydney", "America/Chicago"}

func localTime(at time.Time, zone string) (string, error) {
	location, err := time.LoadLocation(zone)
	if err != nil {
		return "", err
	}
	return at.In(location).Format(time.RFC1123), nil
}

func main() {
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		for i := range 60 {
			text, err := localTime(time.Now().Add(time.Duration(i)*time.Hour), zones[i%len(zones)])
			if service.Failed(w, err) {
				return
			}
			fmt.Fprintln(w, text)
		}
	})
}
