package traced

import (
	"cmp"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
)

// mostBranches bounds what a request keeps of the goroutines that it started.
const mostBranches = 24

// endBranch notes that g has ended, on the request that it was started for. A client library's own goroutines are left out.
func (a *analysis) endBranch(g *goroutine) {
	owner := g.serving()
	if owner == nil || owner == g || len(owner.branches) == mostBranches {
		return
	}
	if function := cmp.Or(g.at.application, g.startedIn); function != "" {
		owner.branches = append(owner.branches, critpath.Branch{Goroutine: g.id, Function: function, Start: g.born, End: a.now})
	}
}
