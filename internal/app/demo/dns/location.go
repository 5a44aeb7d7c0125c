package dns

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"strings"
	"sync"
)

const locationsFile = "locations.txt"

// A place is a record of the location database. Like those of the commercial
// ones, it has far more in it than a DNS server needs.
type place struct {
	network               netip.Prefix
	region, country, city string
	_                     [8]string // room for the city's name in other languages
}

// A decoder fills in a record of the caller's type, as database libraries do.
// Whatever is passed to it escapes to the heap.
type decoder interface {
	decode(addr netip.Addr, result any) (found bool)
}

type locations struct {
	database decoder
	reuse    bool
	places   sync.Pool
}

// region returns the region that addr is in, or "".
func (l *locations) region(addr netip.Addr) string {
	if l.reuse {
		return l.regionFromPool(addr)
	}
	var result place // want allocation
	l.database.decode(addr, &result)
	return result.region
}

// regionFromPool is the fix: the record still escapes, but is used again.
func (l *locations) regionFromPool(addr netip.Addr) string {
	result := l.places.Get().(*place)
	defer l.places.Put(result)
	if !l.database.decode(addr, result) {
		return ""
	}
	return result.region
}

// readLocations reads lines of the form NETWORK REGION COUNTRY CITY.
func readLocations(files fs.FS, faults Faults) (*locations, error) {
	text, err := readText(files, locationsFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	networks := &trie{recursive: faults.Stack}
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		network, err := netip.ParsePrefix(fields[0])
		if err != nil || len(fields) < 4 {
			return nil, fmt.Errorf("%s:%d: expected a line such as: 192.0.2.0/24 europe NL Amsterdam", locationsFile, i+1)
		}
		networks.insert(&place{network: network, region: fields[1], country: fields[2], city: strings.Join(fields[3:], " ")})
	}
	return &locations{database: networks, reuse: !faults.Location, places: sync.Pool{New: func() any { return new(place) }}}, nil
}
