package tail

import "sync"

type change struct {
	sign rune // - or +
	line *line
}

// A cell says how best to go on from one pair of lines: the changes that remain, and the first step.
type cell struct {
	changes int
	step    rune // -, + or = for lines that are the same
}

type table [][]cell

// diff returns the fewest removals and additions that turn before into after.
func diff(before, after []*line, from tables) []change {
	best := from.get(len(before)+1, len(after)+1)
	defer from.put(best)
	for i := len(before); i >= 0; i-- {
		row := best[i]
		for j := len(after); j >= 0; j-- {
			switch {
			case i == len(before):
				row[j] = cell{len(after) - j, '+'}
			case j < len(after) && before[i].id == after[j].id:
				row[j] = cell{best[i+1][j+1].changes, '='}
			case j == len(after) || best[i+1][j].changes <= row[j+1].changes:
				row[j] = cell{best[i+1][j].changes + 1, '-'}
			default:
				row[j] = cell{row[j+1].changes + 1, '+'}
			}
		}
	}

	var changes []change
	for i, j := 0, 0; best[i][j].changes > 0; {
		switch best[i][j].step {
		case '-':
			changes = append(changes, change{'-', before[i]})
			i++
		case '+':
			changes = append(changes, change{'+', after[j]})
			j++
		default:
			i, j = i+1, j+1
		}
	}
	return changes
}

// tables lends out tables, with anything in their cells.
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
		t[i] = make([]cell, columns) // want gc-assist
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
	return *t
}

func (r *reusedTables) put(t table) { r.pool.Put(&t) }
