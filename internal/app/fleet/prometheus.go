package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect"
)

const (
	discoveryLimit = 30 * time.Second
	maxTargetList  = 256 << 20
	giveBaseURL    = "give --prometheus the base URL of a running server, such as http://prometheus:9090"
)

// An activeTarget is an entry of Prometheus's /api/v1/targets.
type activeTarget struct {
	Labels     struct{ Job, Instance, Pod string }
	ScrapePool string
	ScrapeURL  string
}

// Discover lists the instances that a Prometheus server scrapes for a job,
// even those that it finds down: one too slow to scrape may be the one to look at.
func Discover(ctx context.Context, server string, access collect.Access, job string) ([]Listing, error) {
	targets, err := activeTargets(ctx, server, access)
	if err != nil {
		return nil, err
	}
	var listings []Listing
	jobs := map[string]bool{}
	for _, t := range targets {
		if jobs[cmp.Or(t.Labels.Job, t.ScrapePool)] = true; job == "" || (job != t.Labels.Job && job != t.ScrapePool) {
			continue
		}
		u, err := url.Parse(t.ScrapeURL)
		if err != nil || u.Host == "" {
			return nil, fmt.Errorf("--prometheus: the instance %s has no address: list the instances with --instances", t.Labels.Instance)
		}
		// The path and the query are those of the metrics, and the query may hold a credential.
		name := cmp.Or(t.Labels.Pod, t.Labels.Instance, u.Host)
		listings = append(listings, Listing{Name: name, Address: u.Scheme + "://" + u.Host, Place: "the instance " + name})
	}
	known := slices.Sorted(maps.Keys(jobs))
	if most := 30; len(known) > most {
		known = append(known[:most], "and "+units.Count(len(known)-most)+" more")
	}
	switch {
	case len(targets) == 0:
		return nil, errors.New("--prometheus: the server has no active target: ask the one that scrapes the service, or wait if it has just started")
	case job == "":
		return nil, fmt.Errorf("--prometheus needs --job, one of: %s", strings.Join(known, ", "))
	case len(listings) == 0:
		return nil, fmt.Errorf("--prometheus: the server has no target in the job %q: give --job one of: %s", job, strings.Join(known, ", "))
	}
	slices.SortFunc(listings, func(a, b Listing) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Address, b.Address)) })
	return listings, nil
}

// activeTargets goes through a collect.Target for its care with credentials: it follows no redirect, and quotes none in an error.
func activeTargets(ctx context.Context, server string, access collect.Access) ([]activeTarget, error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryLimit)
	defer cancel()
	ownFlags := strings.NewReplacer("--target-", "--prometheus-", "LAGWHY_TARGET_", "LAGWHY_PROMETHEUS_", "target header", "--prometheus-header")
	if _, err := collect.NewTarget(server, collect.Access{}); err != nil {
		return nil, errors.New("the Prometheus server's address is not an HTTP address: " + giveBaseURL)
	}
	base, err := collect.NewTarget(server, access)
	if err != nil {
		return nil, errors.New(ownFlags.Replace(err.Error()))
	}
	response, err := base.Request(ctx, http.MethodGet, "../../api/v1/targets?state=active")
	if failure, ok := errors.AsType[*collect.Failure](err); ok {
		next := ownFlags.Replace(failure.Next)
		if next == failure.Next && !strings.Contains(next, "https://") { // other advice is about pprof
			next = giveBaseURL
		}
		return nil, fmt.Errorf("--prometheus: %s: %s", failure.Cause, next)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var reply struct {
		Status string
		Data   struct{ ActiveTargets []activeTarget }
	}
	body := &io.LimitedReader{R: response.Body, N: maxTargetList}
	switch err = json.NewDecoder(body).Decode(&reply); {
	case body.N == 0:
		return nil, fmt.Errorf("--prometheus: the list of targets is over %s: list the instances with --instances", units.Bytes(maxTargetList))
	case ctx.Err() != nil:
		return nil, fmt.Errorf("--prometheus: %s did not finish its list of targets: try again, or list the instances with --instances", base)
	case err != nil || reply.Status != "success":
		return nil, fmt.Errorf("--prometheus: %s did not send a list of targets: if it sent a login page, pass --prometheus-header; if not, %s", base, giveBaseURL)
	}
	return reply.Data.ActiveTargets, nil
}
