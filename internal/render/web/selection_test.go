package web_test

import (
	"fmt"
	"slices"
)

// routesAgree checks that each route's selections are the report's, and that each of their waits opens a waterfall that has it and adds up.
func routesAgree(s showing) {
	if s.Requests == nil {
		return
	}
	type wait struct{ ID, Worst, Time int }
	type selection struct {
		P50, P99, Mean float64
		Waits          []wait
	}
	requests := answer[struct{ Requests []struct{ Latency int } }](s, "requests").Requests
	for i, route := range s.Requests.Handlers {
		for ranks, want := range map[string]float64{"typical": route.Tree.Typical, "slowest": route.Tree.Slowest} {
			selected := answer[selection](s, fmt.Sprintf("selection?route=%d&ranks=%s", i, ranks))
			same(s, route.Name()+" p50", selected.P50/1e6, route.P50)
			same(s, route.Name()+" p99", selected.P99/1e6, route.P99)
			same(s, route.Name()+" "+ranks, selected.Mean/1e6, want)
			for _, chosen := range selected.Waits {
				var rows []wait
				for _, lane := range answer[[]struct{ Rows []wait }](s, fmt.Sprint("waterfall?id=", chosen.Worst)) {
					rows = append(rows, lane.Rows...)
				}
				left := requests[chosen.Worst].Latency
				for _, row := range rows {
					left -= row.Time
				}
				if has := slices.ContainsFunc(rows, func(row wait) bool { return row.ID == chosen.ID }); !has || left != 0 {
					s.Errorf("request %d has the wait that opens it: %v; its rows leave out %d ns", chosen.Worst, has, left)
				}
			}
		}
	}
}
