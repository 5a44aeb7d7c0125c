// Votes stores each answer of a ballot in bbolt.
package main

import (
	"net/http"
	"os"
	"slices"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	bolt "go.etcd.io/bbolt"
)

func store(db *bolt.DB, answers []string) error {
	return db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte("answers"))
		if err != nil {
			return err
		}
		for _, answer := range answers {
			if err := bucket.Put([]byte(answer), []byte("yes")); err != nil {
				return err
			}
		}
		return nil
	})
}

func main() {
	db := service.Must(bolt.Open("votes.db", 0o600, &bolt.Options{
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return service.ScratchFile(), nil },
	}))
	var ballot []string
	for question := 'a'; question <= 't'; question++ {
		ballot = append(ballot, string(question))
	}
	perTransaction := 1
	if service.Fixed() {
		perTransaction = len(ballot)
	}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		for answers := range slices.Chunk(ballot, perTransaction) {
			if service.Failed(w, store(db, answers)) {
				return
			}
		}
	})
}
