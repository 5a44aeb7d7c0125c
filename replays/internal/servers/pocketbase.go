package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/replays/internal/process"
)

// Release 0.23 replaced admins with superusers, and changed how a collection is described.
type pocketbaseAPI int

const (
	adminsAPI pocketbaseAPI = iota
	superusersAPI
)

// pocketbase sets up the stock binary. It takes a start from a temporary folder for
// development and logs every query, unless it is given the flag in production.
func pocketbase(version pocketbaseAPI, production string, seed func(*api, Site) error) Server {
	common := func(site Site) []string {
		return []string{"--dir", filepath.Join(site.Dir, "pb_data"), "--automigrate=false", production}
	}
	return Server{
		Package: "./examples/base",
		Args: func(site Site) ([]string, error) {
			return append([]string{"serve", "--http", site.Addr}, common(site)...), nil
		},
		Seed: func(ctx context.Context, site Site, binary string) error {
			a := newAPI(ctx, site)
			email, password := "admin@example.com", rand.Text()
			login := "/api/admins/auth-with-password"
			if version == adminsAPI {
				a.post("/api/admins", object{"email": email, "password": password, "passwordConfirm": password})
			} else {
				login = "/api/collections/_superusers/auth-with-password"
				args := append([]string{"superuser", "upsert", email, password}, common(site)...)
				if _, err := process.Output(process.Command(ctx, binary, args...)); err != nil {
					return err
				}
			}
			a.header.Set("Authorization", fmt.Sprint(a.post(login, object{"identity": email, "password": password})["token"]))
			err := seed(a, site)
			return errors.Join(a.err, err)
		},
	}
}

// collection makes a collection that needs no login, and returns its ID. Each release reads one of "schema" and "fields".
func (a *api) collection(name string, fields ...object) any {
	return a.post("/api/collections", object{"name": name, "type": "base", "schema": fields, "fields": fields,
		"listRule": "", "viewRule": "", "createRule": "", "deleteRule": ""})["id"]
}

func (a *api) record(collection string, values object) {
	a.post("/api/collections/"+collection+"/records", values)
}

func text(name string) object { return object{"name": name, "type": "text"} }

// id makes a record's ID, which has 15 characters. The load can count through them from id(1000).
func id(n int) string { return fmt.Sprintf("record%09d", n) }

// seedAuthors makes 10,000 posts by 100 authors.
func seedAuthors(a *api, _ Site) error {
	authors := a.collection("authors", text("name"))
	a.collection("posts", text("title"),
		object{"name": "author", "type": "relation", "options": object{"collectionId": authors, "maxSelect": 1}})
	for i := range 100 {
		a.record("authors", object{"id": id(i), "name": fmt.Sprint("author", i)})
	}
	for i := range 10000 {
		a.record("posts", object{"title": fmt.Sprint("Post ", i), "author": id(i % 100)})
	}
	return nil
}

// seedDocuments makes 2,000 records with a small file each.
func seedDocuments(a *api, _ Site) error {
	a.collection("documents", object{"name": "file", "type": "file", "options": object{"maxSelect": 1, "maxSize": 1 << 20}})
	for i := range 2000 {
		a.send("/api/collections/documents/records", "multipart/form-data; boundary="+boundary, upload(id(1000+i), 1000))
	}
	return nil
}

// seedThreads makes 300 posts with 15 comments each, in an application that has 20 other collections.
func seedThreads(a *api, _ Site) error {
	for i := range 20 {
		a.collection(fmt.Sprint("table", i), text("name"), text("owner"), text("state"), text("notes"))
	}
	posts := a.collection("posts", text("title"))
	a.collection("comments", text("author"), text("body"),
		object{"name": "post", "type": "relation", "collectionId": posts, "maxSelect": 1, "cascadeDelete": true})
	for i := range 300 {
		a.record("posts", object{"id": id(1000 + i), "title": fmt.Sprint("Post ", i)})
		for j := range 15 {
			a.record("comments", object{"post": id(1000 + i), "author": fmt.Sprint("reader", (i*15+j)%400), "body": "Thank you."})
		}
	}
	return nil
}

// seedPhotos makes an empty collection, and writes the upload of a 4 MB file to it.
func seedPhotos(a *api, site Site) error {
	a.collection("photos", object{"name": "file", "type": "file", "maxSelect": 1, "maxSize": 5 << 20})
	return os.WriteFile(filepath.Join(site.Dir, "upload"), upload("", 4<<20), 0o644)
}

const boundary = "replay"

// upload returns a form with an ID, which may be empty, and a file.
func upload(id string, size int) []byte {
	part := "--" + boundary + "\r\nContent-Disposition: form-data; name="
	return slices.Concat(
		[]byte(part+"\"id\"\r\n\r\n"+id+"\r\n"),
		[]byte(part+"\"file\"; filename=\"scan.bin\"\r\n\r\n"+strings.Repeat("\x01data", size/5)+"\r\n"),
		[]byte("--"+boundary+"--\r\n"))
}
