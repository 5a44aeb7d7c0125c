package tail

import "sync"

type change struct {
	sign rune // - or +
	line *line
}

// diff returns the fewest removals and additions that turn before into after.
func diff(before, after []*line, from tables) []change {
	// common[i][j] is the length of the longest subsequence of both before[i:] and after[j:].
	common := from.get(len(before)+1, len(after)+1)
	defer from.put(common)
	ids := make([]uint32, len(after))
	for j, line := range after {
		ids[j] = line.id
	}
	for i := len(before) - 1; i >= 0; i-- {
		id, row, below := before[i].id, common[i], common[i+1]
		for j := len(after) - 1; j >= 0; j-- {
			if id == ids[j] {
				row[j] = below[j+1] + 1
			} else {
				row[j] = max(below[j], row[j+1])
			}
		}
	}

	var changes []change
	for i, j := 0, 0; i < len(before) || j < len(after); {
		switch {
		case i < len(before) && j < len(after) && before[i].id == after[j].id:
			i, j = i+1, j+1
		case j == len(after) || (i < len(before) && common[i+1][j] >= common[i][j+1]):
			changes = append(changes, change{'-', before[i]})
			i++
		default:
			changes = append(changes, change{'+', after[j]})
			j++
		}
	}
	return changes
}

type table [][]int32

// tables lends out tables of zeros.
type tables interface {
	get(rows, columns int) table
	put(table)
}

// freshTables allocates every table. A goroutine that allocates while the
// collector is marking must first do marking in proportion, and a table is big.
type freshTables struct{}

func (freshTables) get(rows, columns int) table {
	t := make(table, rows)
	for i := range t {
		t[i] = make([]int32, columns) // want gc-assist
	}
	return t
}

func (freshTables) put(table) {}

// reusedTables is the fix: with next to no garbage, the collector has no reason to run.
type reusedTables struct{ pool sync.Pool }

func (r *reusedTables) get(rows, columns int) table {
	t, ok := r.pool.Get().(*table)
	if !ok || len(*t) < rows || len((*t)[0]) < columns {
		return freshTables{}.get(rows, columns)
	}
	for _, row := range *t {
		clear(row)
	}
	return *t
}

func (r *reusedTables) put(t table) { r.pool.Put(&t) }
