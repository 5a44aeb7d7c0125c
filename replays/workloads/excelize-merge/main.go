// An export of 3,000 rows through the stream writer, with two merged cells in each.
package main

import (
	"fmt"
	"io"
	"net/http"

	"github.com/xuri/excelize/v2"

	"example.com/app/service"
)

func export(w io.Writer) error {
	book := excelize.NewFile()
	defer book.Close()
	sheet, err := book.NewStreamWriter("Sheet1")
	if err != nil {
		return err
	}
	for row := 1; row <= 3000; row++ {
		if err := sheet.SetRow(fmt.Sprint("A", row), []any{"Item", nil, row}); err != nil {
			return err
		}
		if err := sheet.MergeCell(fmt.Sprint("A", row), fmt.Sprint("B", row)); err != nil {
			return err
		}
	}
	if err := sheet.Flush(); err != nil {
		return err
	}
	return book.Write(w)
}

func routes(mux *http.ServeMux) {
	mux.HandleFunc("GET /export", func(w http.ResponseWriter, _ *http.Request) {
		if err := export(w); err != nil {
			service.Reply(w, nil, err)
		}
	})
}

func main() { service.Main(service.Workload{Routes: routes}) }
