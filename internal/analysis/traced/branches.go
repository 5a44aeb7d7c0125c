package traced

import "github.com/lagwhy/lagwhy/internal/analysis/critpath"

// mostBranches bounds what a request keeps of the goroutines that it started.
const mostBranches = 24

// endBranch notes that g has ended, on the request that it was started for. A client library's own goroutines are left out.
func (a *analysis) endBranch(g *goroutine) {
	owner := g.serving()
	if owner == nil || owner == g || len(owner.branches) == mostBranches {
		return
	}
	at := g.at
	if at.application == "" {
		at = g.entry
	}
	if at.application != "" {
		owner.branches = append(owner.branches, critpath.Branch{Goroutine: g.id, At: at.stack, Start: g.born, End: a.now})
	}
}
