// A page of documentation with 20 short code samples to highlight.
package main

import (
	"net/http"

	"github.com/alecthomas/chroma/formatters/html"
	"github.com/alecthomas/chroma/lexers"
	"github.com/alecthomas/chroma/styles"

	"example.com/app/service"
)

var samples = [][2]string{
	{"bash", "go install ./cmd/shop\n"},
	{"json", `{"name": "tea", "cents": 450}`},
	{"go", "total := price * count\n"},
	{"yaml", "listen: localhost:8080\n"},
}

func page(w http.ResponseWriter, _ *http.Request) {
	formatter := html.New(html.WithClasses(true))
	for i := range 20 {
		sample := samples[i%len(samples)]
		tokens, err := lexers.Get(sample[0]).Tokenise(nil, sample[1])
		if err == nil {
			err = formatter.Format(w, styles.GitHub, tokens)
		}
		if err != nil {
			service.Reply(w, nil, err)
			return
		}
	}
}

func main() {
	service.Main(service.Workload{Routes: func(mux *http.ServeMux) { mux.HandleFunc("GET /docs", page) }})
}
