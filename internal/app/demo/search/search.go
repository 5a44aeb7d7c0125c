// Package search finds news stories by a word in their description. Its slow
// form converts every description to lower case again for every query.
package search

import (
	"bytes"
	"context"
	"html/template"
	"net/http"
	"strings"
)

const resultsPerPage = 20

const resultsPage = `<!doctype html>
<title>{{.Term}}: news search</title>
<h1>{{.Total}} stories mention {{.Term}}</h1>
{{range .Stories}}<article>
  <h2><a href="{{.Link}}">{{.Title}}</a></h2>
  <p>{{.Description}}</p>
</article>
{{end}}`

type story struct {
	Title, Link, Description string

	folded string // the description in lower case; only the fixed form has it
}

type engine struct {
	stories []*story
	find    func(stories []*story, term string) []*story
	page    *template.Template
}

// New returns the search engine, which serves GET /search?term=WORD.
func New(_ context.Context, fixed bool) (http.Handler, error) {
	e := &engine{stories: generateStories(), find: find, page: template.Must(template.New("results").Parse(resultsPage))}
	if fixed {
		for _, story := range e.stories {
			story.folded = strings.ToLower(story.Description)
		}
		e.find = findFolded
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /search", e.serveSearch)
	return mux, nil
}

func (e *engine) serveSearch(w http.ResponseWriter, r *http.Request) {
	term := strings.ToLower(r.FormValue("term"))
	if term == "" {
		http.Error(w, "name a word: /search?term=harbour", http.StatusBadRequest)
		return
	}
	found := e.find(e.stories, term)
	results := struct {
		Term    string
		Total   int
		Stories []*story
	}{term, len(found), found[:min(len(found), resultsPerPage)]}

	var page bytes.Buffer
	if err := e.page.Execute(&page, results); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = page.WriteTo(w) // an error means that the client has left
}

func find(stories []*story, term string) (found []*story) {
	for _, story := range stories {
		if strings.Contains(strings.ToLower(story.Description), term) { // want allocation
			found = append(found, story)
		}
	}
	return found
}

// findFolded is the fix: each description was converted once, when it arrived.
func findFolded(stories []*story, term string) (found []*story) {
	for _, story := range stories {
		if strings.Contains(story.folded, term) {
			found = append(found, story)
		}
	}
	return found
}
