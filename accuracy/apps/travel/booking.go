package main

import (
	"context"
	"net/http"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/api"
	"github.com/lagwhy/lagwhy/accuracy/apps/travel/retry"
)

func (g *gateway) quote(r *http.Request) (any, error) {
	fare, err := g.baseFare(r.Context(), r.PathValue("city"))
	if err != nil {
		return nil, err
	}
	return g.addTax(r.Context(), fare)
}

func (g *gateway) baseFare(ctx context.Context, city string) (string, error) {
	return g.api.One(ctx, "/fares", city)
}

func (g *gateway) addTax(ctx context.Context, fare string) (string, error) {
	path := "/tax"
	if g.fixed {
		path = "/tax/table"
	}
	return g.api.One(ctx, path, fare)
}

func (g *gateway) book(r *http.Request) (any, error) {
	policy := retry.Policy{On: api.ErrBusy, Attempts: 5, Delay: 200 * time.Millisecond}
	if g.fixed {
		policy.Delay = time.Millisecond
	}
	var booking string
	err := policy.Do(r.Context(), func() (err error) {
		booking, err = g.api.One(r.Context(), "/bookings", user(r))
		return err
	})
	return booking, err
}

func (g *gateway) issueTicket(r *http.Request) (any, error) {
	job, err := g.api.One(r.Context(), "/tickets/issue", user(r))
	if err != nil {
		return nil, err
	}
	if g.fixed {
		return g.api.One(r.Context(), "/tickets/wait", job)
	}
	return g.awaitTicket(r.Context(), job)
}

func (g *gateway) awaitTicket(ctx context.Context, job string) (string, error) {
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return "", ctx.Err()
		}
		if status, err := g.api.One(ctx, "/tickets/status", job); err != nil || status != "pending" {
			return status, err
		}
	}
}
