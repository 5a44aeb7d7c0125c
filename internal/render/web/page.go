package web

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strings"
)

//go:embed assets/*.js assets/*.css
var assets embed.FS

//go:embed page.html
var pageText string

var pageTemplate = template.Must(template.New("page").Parse(pageText))

// A Page is an empty document that one of the embedded modules fills.
type Page struct {
	Title  string
	Script string   // a file in assets
	Styles []string // files in assets, after style.css, which every page has
}

// A document is what the template needs. The fields after Page are for a page in one file.
type document struct {
	Page
	Policy, Nonce, Data string
	CSS                 template.CSS
	Imports             template.HTML // our own names and base64; the template does not take an import map for a script
}

// Mux serves the page at / and the modules and styles under /assets/. Add what the page asks for.
func (p Page) Mux() *http.ServeMux {
	// The Windows registry may call these text/plain, which a browser will not run.
	_ = mime.AddExtensionType(".js", "text/javascript; charset=utf-8")
	_ = mime.AddExtensionType(".css", "text/css; charset=utf-8")
	mux := http.NewServeMux()
	mux.Handle("GET /assets/", http.FileServerFS(assets))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = pageTemplate.Execute(w, document{Page: p})
	})
	return mux
}

// writeFile writes the page as one file, which holds its modules, its styles, and data as compressed JSON.
func (p Page) writeFile(w io.Writer, data any) error {
	d := document{Page: p, Nonce: rand.Text()}
	d.Policy = basePolicy + "; script-src 'nonce-" + d.Nonce + "' 'strict-dynamic'; style-src 'nonce-" + d.Nonce + "'"
	for _, name := range append([]string{"style.css"}, p.Styles...) {
		css, err := assets.ReadFile("assets/" + name)
		if err != nil {
			return err
		}
		d.CSS += template.CSS(css)
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := json.NewEncoder(zip).Encode(data); err != nil {
		return err
	}
	if err := zip.Close(); err != nil {
		return err
	}
	// The URL alphabet has no character that the template would escape.
	d.Data = base64.URLEncoding.EncodeToString(packed.Bytes())
	imports, err := importMap()
	if err != nil {
		return err
	}
	d.Imports = template.HTML(imports)
	return pageTemplate.Execute(w, d)
}

// importMap holds every module as a data URL. Nothing is relative to such a URL, so imports go by name.
func importMap() ([]byte, error) {
	names, err := fs.Glob(assets, "assets/*.js")
	if err != nil {
		return nil, err
	}
	imports := map[string]string{}
	for _, name := range names {
		code, err := assets.ReadFile(name)
		if err != nil {
			return nil, err
		}
		named := strings.ReplaceAll(string(code), " from './", " from '")
		imports[path.Base(name)] = "data:text/javascript;base64," + base64.StdEncoding.EncodeToString([]byte(named))
	}
	return json.Marshal(map[string]any{"imports": imports})
}
