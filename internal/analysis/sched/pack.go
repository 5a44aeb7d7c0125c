package sched

import (
	"github.com/lagwhy/lagwhy/internal/base/rows"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

const packedColumns = 14

// Pack returns goroutines in a fraction of their memory.
func Pack(all []Goroutine) rows.Table {
	return rows.Pack(len(all), packedColumns, func(i int, row []int64) {
		g := &all[i]
		*(*[packedColumns]int64)(row) = [...]int64{
			int64(g.ID), g.Since, g.Born, int64(g.Stack), int64(g.Reason), int64(g.Activity), int64(g.On), int64(g.Waker),
			int64(g.WakerStack), int64(g.WakerProc), int64(g.Proc), int64(g.Resumes), rows.Flag(g.Live), rows.Flag(g.Inherited),
		}
	})
}

// Unpack undoes Pack. It takes spent's memory.
func Unpack(table rows.Table, spent []Goroutine) []Goroutine {
	all := rows.Room(table, spent)
	for i, row := range table.All() {
		all[i] = Goroutine{
			ID: uint64(row[0]), Since: row[1], Born: row[2], Stack: exectrace.StackID(row[3]), Reason: exectrace.StringID(row[4]),
			Activity: Activity(row[5]), On: Wait(row[6]), Waker: uint64(row[7]), WakerStack: exectrace.StackID(row[8]),
			WakerProc: int32(row[9]), Proc: int32(row[10]), Resumes: Activity(row[11]), Live: row[12] != 0, Inherited: row[13] != 0,
		}
	}
	return all
}
