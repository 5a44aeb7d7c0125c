// Package fleet diagnoses many instances of one service: it finds them, saves
// a capture of each in a folder, merges their reports, and has them compared.
package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/kube"
	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

// MaxInstances is the longest list that is read.
const MaxInstances = 100_000

// A Listing is an instance as the user or Prometheus gave it.
type Listing struct {
	Name    string // may be empty
	Address string // a TARGET; may hold credentials
	Place   string // where it was given, such as "line 3", for an error
}

var named = regexp.MustCompile(`^([\pL\pN_.-]+)=(.+)$`)

// ParseListing reads TARGET or NAME=TARGET.
func ParseListing(text, place string) Listing {
	if parts := named.FindStringSubmatch(text); parts != nil {
		return Listing{Name: parts[1], Address: parts[2], Place: place}
	}
	return Listing{Address: text, Place: place}
}

// ReadList reads a listing from each line. Unless bareHosts is set each needs a
// port or a scheme, so that a heading is not taken for a host and sent credentials.
// No error quotes a line, which may hold a password.
func ReadList(r io.Reader, bareHosts bool) ([]Listing, error) {
	const form = "write one host:port, URL or NAME=host:port a line, and # before a comment"
	var listings []Listing
	lines := logtext.NewScanner(r)
	for n := 1; lines.Scan(); n++ {
		words := strings.Fields(lines.Text())
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) == 0 {
			continue
		}
		// Files that were joined have a byte-order mark at each joint.
		text := strings.TrimFunc(words[0], func(r rune) bool { return unicode.Is(unicode.Cf, r) })
		if text == "" && len(words) == 1 {
			continue
		}
		listing := ParseListing(text, fmt.Sprintf("line %d", n))
		u, err := parseAddress(listing.Address)
		switch {
		case len(words) > 1 || err != nil:
			return nil, fmt.Errorf("%s is not one target: %s", listing.Place, form)
		case !bareHosts && u.Port() == "" && u.Scheme != "unix" && !strings.Contains(listing.Address, "://"):
			return nil, fmt.Errorf("%s has no port: %s, or give every host's port with --pprof-url '{host}:6060'", listing.Place, form)
		case len(listings) == MaxInstances:
			return nil, fmt.Errorf("it lists more than %s instances: shorten it", units.Count(MaxInstances))
		}
		listings = append(listings, listing)
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(listings) == 0 {
		return nil, errors.New("it lists no instance: " + form)
	}
	return listings, nil
}

var hostName = regexp.MustCompile(`^[\pL\pN_.:%-]*$`)

func parseAddress(address string) (*url.URL, error) {
	if strings.HasPrefix(address, "unix:") {
		return &url.URL{Scheme: "unix"}, nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || !hostName.MatchString(u.Hostname()) {
		return nil, errors.New("the target is not an HTTP address: give host:port or a URL")
	}
	return u, nil
}

// IsTemplate reports whether text has a place for an instance's address.
func IsTemplate(text string) bool {
	text = strings.NewReplacer("{{host}}", "", "{{port}}", "").Replace(text) // those are the load's variables
	return strings.Contains(text, "{host}") || strings.Contains(text, "{port}")
}

// Expand fills in {host} and {port} from the listed address.
func (l Listing) Expand(template string) (string, error) {
	u, err := parseAddress(l.Address)
	if err != nil {
		return "", fmt.Errorf("%s: %w", l.Place, err)
	}
	if u.Scheme == "unix" {
		return "", fmt.Errorf("%s is a socket, which has no {host} or {port}: diagnose it by itself", l.Place)
	}
	host, port := cmp.Or(strings.TrimSuffix(u.Host, ":"+u.Port()), "localhost"), "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return strings.NewReplacer("{{host}}", "{{host}}", "{{port}}", "{{port}}", "{host}", host, "{port}", cmp.Or(u.Port(), port)).Replace(template), nil
}

// An Instance is one process to collect from.
type Instance struct {
	Listing // with a Name that no other has
	Target  *collect.Target
	Pod     *kube.Endpoint // nil unless Target works only while that is open
}

// OfPod returns the instance of a pod, whose {host} is its address in the cluster.
func OfPod(pod *kube.Endpoint) Instance {
	// One that has no address yet is not running, and so gets no load.
	address := net.JoinHostPort(cmp.Or(pod.IP(), "0.0.0.0"), "80")
	return Instance{Listing{Name: pod.Name(), Address: address, Place: pod.Name()}, pod.Target, pod}
}

// Resolve finds each listing's pprof endpoints, at pprofURL if that is set, and drops repeats. It makes no connection.
func Resolve(listings []Listing, pprofURL string, connect func(address string) (*collect.Target, error)) ([]Instance, error) {
	var instances []Instance
	seen, names := map[string]bool{}, map[string]bool{}
	for _, l := range listings {
		address, err := l.Address, error(nil)
		if pprofURL != "" {
			if address, err = l.Expand(pprofURL); err != nil {
				return nil, err
			}
		}
		target, err := connect(address)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.Place, err)
		}
		if seen[target.String()] {
			continue
		}
		seen[target.String()] = true
		plain := strings.TrimPrefix(target.String(), "http://")
		for l.Name = cmp.Or(l.Name, plain); names[l.Name]; {
			l.Name += " (" + plain + ")"
		}
		names[l.Name] = true
		instances = append(instances, Instance{Listing: l, Target: target})
	}
	return instances, nil
}

// Sample picks n instances at random. A seed picks the same ones in whatever order they are listed.
func Sample(instances []Instance, n int, seed uint64) []Instance {
	byName := func(a, b Instance) int { return cmp.Compare(a.Name, b.Name) }
	picked := slices.SortedFunc(slices.Values(instances), byName)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(picked), func(i, j int) { picked[i], picked[j] = picked[j], picked[i] })
	return slices.SortedFunc(slices.Values(picked[:min(n, len(picked))]), byName)
}
