// Mailer renders an order confirmation from templates.
package main

import (
	"fmt"
	"html/template"
	"net/http"

	sprig "github.com/go-task/slim-sprig/v3"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

const layout = `<html><body><h1>Thank you, {{.Name | upper}}</h1>{{template "part7" .}}</body></html>`

const part = `{{define "part%d"}}<table>{{range $i, $item := .Items}}
<tr class="{{if eq $i 0}}first{{else}}rest{{end}}"><td>{{add1 $i}}</td>
<td><a href="/items/{{$item | lower}}">{{$item | trunc 20 | default "unnamed"}}</a></td></tr>
{{else}}<tr><td>Nothing ordered</td></tr>{{end}}</table>{{end}}`

func loadTemplates() *template.Template {
	set := template.Must(template.New("mail").Funcs(sprig.FuncMap()).Parse(layout))
	for i := range 30 {
		set = template.Must(set.Parse(fmt.Sprintf(part, i)))
	}
	return set
}

func main() {
	atStart := loadTemplates()
	order := map[string]any{"Name": "customer", "Items": []string{"Kettle", "Teapot"}}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		set := atStart
		if !service.Fixed() {
			set = loadTemplates()
		}
		service.Failed(w, set.Execute(w, order))
	})
}
