package tail

// A rowMaker returns the row of working memory for one step of a comparison.
// The row may hold anything, and is needed until the step after next.
type rowMaker interface {
	row(step, size int) []int
}

// freshRows is the fault. A goroutine that allocates while the collector is
// marking must first do marking in proportion, and the rows come in a burst.
type freshRows struct{}

func (freshRows) row(_, size int) []int {
	return make([]int, size) // want gc-assist
}

// twoRows is the fix: with next to no garbage, the collector has no reason to run.
type twoRows [2][]int

func (r *twoRows) row(step, size int) []int {
	if len(r[step%2]) < size {
		r[step%2] = make([]int, size)
	}
	return r[step%2]
}

// distance returns the fewest removals and additions that turn before into after, by Myers's algorithm.
func distance(before, after []*line, rows rowMaker) int {
	// A path that has passed x lines of before and y of after is on diagonal
	// middle+x-y. reach[k] is the greatest x on diagonal k after so many changes.
	middle := len(before) + len(after)
	var reach []int
	for changes := 0; ; changes++ {
		previous := reach
		reach = rows.row(changes, 2*middle+1)
		for k := middle - changes; k <= middle+changes; k += 2 {
			x := 0
			if k < middle+changes {
				x = previous[k+1] // an addition
			}
			if k > middle-changes {
				x = max(x, previous[k-1]+1) // a removal
			}
			y := x - (k - middle)
			for x < len(before) && y < len(after) && before[x].text == after[y].text {
				x, y = x+1, y+1
			}
			if x >= len(before) && y >= len(after) {
				return changes
			}
			reach[k] = x
		}
	}
}
