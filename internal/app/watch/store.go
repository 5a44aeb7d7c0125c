package watch

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/wholefile"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A store is the folder of captures. A ledger there lists those that watches of
// this target made, so that the bounds hold across runs and no other file is ever removed.
type store struct {
	dir, ledger string
	keep        int
	room        int64

	adding  sync.Mutex // held through a save
	mu      sync.Mutex
	entries []entry // oldest first
}

type entry struct {
	Incident
	Modified time.Time `json:"modified"`
}

func openStore(options Options) (*store, error) {
	s := &store{dir: options.Dir, keep: options.Keep, room: options.MaxDisk}
	sum := sha256.Sum256([]byte(options.Target.String()))
	s.ledger = s.path(fmt.Sprintf(".watch-%x.json", sum[:6]))
	err := os.MkdirAll(s.dir, 0o777)
	if err == nil {
		err = errors.Unwrap(capture.CheckNew(s.dir)) // without its advice, which is about -o
	}
	if err != nil {
		return nil, fmt.Errorf("cannot save captures in %s: %w. Choose another folder with --dir", s.dir, err)
	}
	if err := capture.CheckSpool(); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(s.ledger)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &s.entries)
	}
	if err != nil {
		return nil, fmt.Errorf("the list of earlier captures, %s, cannot be read: %w. Remove it, and those captures will be left alone", s.ledger, err)
	}
	s.entries = s.intact(s.entries)
	return s, nil
}

func (s *store) path(name string) string { return filepath.Join(s.dir, name) }

// intact returns the entries whose files are still as they were saved.
func (s *store) intact(entries []entry) []entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool {
		if filepath.Base(e.Capture) != e.Capture || filepath.Ext(e.Capture) != capture.Extension {
			return true
		}
		info, err := os.Lstat(s.path(e.Capture))
		return err != nil || !info.Mode().IsRegular() || info.Size() != e.Bytes || !info.ModTime().Equal(e.Modified)
	})
}

// incidents returns those whose captures are still there, oldest first. A nil store has none.
func (s *store) incidents() (all []Incident) {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	entries := s.entries
	s.mu.Unlock()
	for _, e := range s.intact(entries) {
		all = append(all, e.Incident)
	}
	return all
}

// add saves c, and removes the oldest captures that no longer fit. The newest always
// stays. It sets the incident's Capture once that is saved, even if it then fails.
func (s *store) add(incident *Incident, c *capture.Capture) error {
	s.adding.Lock()
	defer s.adding.Unlock()
	if err := os.MkdirAll(s.dir, 0o777); err != nil { // someone may have cleared it away
		return err
	}
	path, err := c.SaveNew(s.dir, incident.Time)
	if err != nil {
		return fmt.Errorf("cannot save it in %s: %w", s.dir, errors.Unwrap(err))
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	incident.Capture, incident.Bytes = filepath.Base(path), info.Size()

	entries, used := append(s.intact(s.entries), entry{*incident, info.ModTime()}), int64(0)
	for _, e := range entries {
		used += e.Bytes
	}
	for len(entries) > 1 && (len(entries) > s.keep || used > s.room) {
		if err = os.Remove(s.path(entries[0].Capture)); err != nil {
			break
		}
		entries, used = entries[1:], used-entries[0].Bytes
	}
	s.mu.Lock()
	s.entries = entries
	s.mu.Unlock()
	if err = errors.Join(err, s.writeLedger(entries)); err != nil {
		return fmt.Errorf("old captures may pile up in %s: %w", s.dir, err)
	}
	return nil
}

func (s *store) writeLedger(entries []entry) error {
	return wholefile.Write(s.ledger, func(w io.Writer) error { return json.NewEncoder(w).Encode(entries) })
}
