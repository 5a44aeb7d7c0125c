package retention

import (
	"slices"
	"testing"

	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// shop has main.server, which keeps 100 bytes besides its map of sessions.
func shop(sessions int64, holders ...inspection.Holder) *inspection.Inspection {
	byID := inspection.Declaration{Package: "main", Type: "server", Field: "byID"}
	return &inspection.Inspection{Heap: inspection.Heap{Reachable: 100 + 10*sessions, Holders: holders, Tree: []inspection.Node{
		{Parent: -1, Step: inspection.Variable, Name: "main.server", Bytes: 100 + 10*sessions, Declared: inspection.Declaration{Package: "main", Variable: "server"}},
		{Parent: 0, Step: inspection.Field, Name: "byID", Bytes: 10 * sessions, Entries: sessions, Declared: byID},
		{Parent: 1, Step: inspection.Element, Name: "[value]", Bytes: 9 * sessions},
	}}}
}

func TestGrowthOfAPathThatWasTooSmallToBeAHolder(t *testing.T) {
	before := shop(1, inspection.Holder{Path: "main.server", Bytes: 110})
	after := shop(51, inspection.Holder{Path: "main.server.byID", Node: 1, Bytes: 510}, inspection.Holder{Path: "main.server", Bytes: 100})
	h := Of(after, before)
	if byID, server := h.Holders[0], h.Holders[1]; h.Gain != 500 || byID.Gain != 500 || byID.EntriesGain != 50 || server.Gain != 0 {
		t.Errorf("of %d, the map gained %d in %d entries, and its owner %d", h.Gain, byID.Gain, byID.EntriesGain, server.Gain)
	}
}

func TestTheProfileCountsEachByteOnce(t *testing.T) {
	p := Of(shop(51), shop(1)).Profile()
	var held, grown []int64
	for _, s := range p.Samples {
		held, grown = append(held, s.Values[p.Column("held_space")]), append(grown, s.Values[p.Column("grown_space")])
	}
	values := p.Stack(p.Samples[2])
	if !slices.Equal(held, []int64{100, 51, 459}) || !slices.Equal(grown, []int64{0, 50, 450}) ||
		len(values) != 3 || values[0].Function != "main.server.byID.value" || values[2].Function != "main.server" {
		t.Errorf("held %v and grown %v, with the values at %v", held, grown, values)
	}
}

func TestShortPaths(t *testing.T) {
	for path, want := range map[string]string{
		"example.com/shop/auth.sessions.byID":                                                             "auth.sessions.byID",
		"net/http.(*Server).Serve.s.Handler.(*main.server).receipts.byID":                                 "main.server.receipts.byID",
		"net/http.(*Server).Serve.s.Handler.(main.routes.func1).s.byID":                                   "auth.store.byID",
		"net/http.(*Server).Serve.receiver.Handler.(*main.server).receipts.byShopAndCustomer[value].byID": "auth.store.byID",
	} {
		h := Holder{Holder: inspection.Holder{Path: path, Declared: inspection.Declaration{Package: "example.com/shop/auth", Type: "store", Field: "byID"}}}
		if got := h.ShortPath(); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}
