package main

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/api"
	"github.com/lagwhy/lagwhy/accuracy/apps/internal/rpc"
)

// fleet asks other services about drivers, vans and roads.
type fleet struct {
	api *api.Client
	rpc *rpc.Client
}

type summary struct{ Driver, Vehicle, Traffic string }

func (f *fleet) driver(ctx context.Context, key string) (string, error) {
	return f.api.One(ctx, "/drivers", key)
}

func (f *fleet) vehicle(ctx context.Context, key string) (string, error) {
	values, err := f.rpc.Call(ctx, "GetVehicle", key)
	return strings.Join(values, " "), err
}

func (f *fleet) traffic(ctx context.Context, key string) (string, error) {
	return f.api.One(ctx, "/traffic", key)
}

func (f *fleet) summarize(ctx context.Context, round string) (*summary, error) {
	driver, err := f.driver(ctx, round)
	if err != nil {
		return nil, fmt.Errorf("driver: %w", err)
	}
	vehicle, err := f.vehicle(ctx, round)
	if err != nil {
		return nil, fmt.Errorf("vehicle: %w", err)
	}
	traffic, err := f.traffic(ctx, round)
	if err != nil {
		return nil, fmt.Errorf("traffic: %w", err)
	}
	return &summary{driver, vehicle, traffic}, nil
}

func (f *fleet) summarizeAtOnce(ctx context.Context, round string) (*summary, error) {
	s := new(summary)
	calls, ctx := errgroup.WithContext(ctx)
	calls.Go(func() (err error) {
		s.Driver, err = f.driver(ctx, round)
		return err
	})
	calls.Go(func() (err error) {
		s.Vehicle, err = f.vehicle(ctx, round)
		return err
	})
	calls.Go(func() (err error) {
		s.Traffic, err = f.traffic(ctx, round)
		return err
	})
	return s, calls.Wait()
}

type whereabouts struct{ Round, Driver, Vehicle string }

// locate needs each answer for the next call. They pass through a struct and a new variable on the way.
func (f *fleet) locate(ctx context.Context, parcel string) (w whereabouts, err error) {
	if w.Round, err = f.api.One(ctx, "/parcels", parcel); err != nil {
		return w, err
	}
	if w.Driver, err = f.driver(ctx, w.Round); err != nil {
		return w, err
	}
	badge := strings.ToUpper(w.Driver)
	w.Vehicle, err = f.vehicle(ctx, badge)
	return w, err
}
