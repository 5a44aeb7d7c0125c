package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func (g *gateway) listHotels(r *http.Request) (any, error) {
	hotels, err := g.rpc.Call(r.Context(), "FindHotels", r.PathValue("city"))
	if err != nil {
		return nil, err
	}
	if g.fixed {
		return g.rpc.Call(r.Context(), "GetRates", hotels...)
	}
	var rates []string
	for _, hotel := range hotels {
		rate, err := g.nightlyRate(r.Context(), hotel)
		if err != nil {
			return nil, err
		}
		rates = append(rates, rate)
	}
	return rates, nil
}

func (g *gateway) nightlyRate(ctx context.Context, hotel string) (string, error) {
	rates, err := g.rpc.Call(ctx, "GetRates", hotel)
	if err != nil {
		return "", fmt.Errorf("the rate of %s: %w", hotel, err)
	}
	return rates[0], nil
}

func (g *gateway) listFlights(r *http.Request) (any, error) {
	flights, err := g.api.Get(r.Context(), "/flights", r.PathValue("city"))
	if err != nil {
		return nil, err
	}
	if g.fixed {
		return g.api.Get(r.Context(), "/seats", flights...)
	}
	return mapEach(flights, func(flight string) (string, error) { return g.seatsLeft(r.Context(), flight) })
}

func (g *gateway) seatsLeft(ctx context.Context, flight string) (string, error) {
	return g.api.One(ctx, "/seats", flight)
}

func mapEach[In, Out any](inputs []In, convert func(In) (Out, error)) (outputs []Out, _ error) {
	for _, input := range inputs {
		output, err := convert(input)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

func (g *gateway) searchJourneys(r *http.Request) (any, error) {
	suppliers := []func(context.Context, string) (string, error){g.byRail, g.byCoach, g.byAir, g.byFerry}
	journeys := make([]string, len(suppliers))
	searches, ctx := errgroup.WithContext(r.Context())
	for i, search := range suppliers {
		searches.Go(func() (err error) {
			journeys[i], err = search(ctx, r.PathValue("city"))
			return err
		})
	}
	return journeys, searches.Wait()
}

func (g *gateway) byRail(ctx context.Context, city string) (string, error) {
	return g.api.One(ctx, "/suppliers/rail", city)
}

func (g *gateway) byCoach(ctx context.Context, city string) (string, error) {
	return g.api.One(ctx, "/suppliers/coach", city)
}

func (g *gateway) byAir(ctx context.Context, city string) (string, error) {
	path := "/suppliers/air"
	if g.fixed {
		path = "/suppliers/air/kept" // the supplier's cache
	}
	return g.api.One(ctx, path, city)
}

func (g *gateway) byFerry(ctx context.Context, city string) (string, error) {
	return g.api.One(ctx, "/suppliers/ferry", city)
}

// compareOffers makes the same call for each of eight agents, all at once.
func (g *gateway) compareOffers(r *http.Request) (any, error) {
	offers := make([]string, 8)
	agents, ctx := errgroup.WithContext(r.Context())
	for agent := range offers {
		agents.Go(func() (err error) {
			offers[agent], err = g.api.One(ctx, "/offers", fmt.Sprint(r.PathValue("city"), agent))
			return err
		})
	}
	return offers, agents.Wait()
}

// listDepartures makes one call, and receives its reply in a loop.
func (g *gateway) listDepartures(r *http.Request) (any, error) {
	stream, err := g.rpc.Open(r.Context(), "ListDepartures", r.PathValue("city"))
	if err != nil {
		return nil, err
	}
	var departures []string
	for {
		departure := new(wrapperspb.StringValue)
		if err := stream.RecvMsg(departure); errors.Is(err, io.EOF) {
			return departures, nil
		} else if err != nil {
			return nil, err
		}
		departures = append(departures, departure.Value)
	}
}

func (g *gateway) showWeather(r *http.Request) (any, error) {
	return g.api.One(r.Context(), "/weather", r.PathValue("city"))
}

func (g *gateway) findPlace(r *http.Request) (any, error) {
	if err := g.places.Wait(r.Context()); err != nil {
		return nil, err
	}
	return g.api.One(r.Context(), "/places", r.PathValue("city"))
}
