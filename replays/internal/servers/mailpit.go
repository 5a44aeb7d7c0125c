package servers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func mailpitArgs(site Site) ([]string, error) {
	return []string{"--listen", site.Addr, "--smtp", site.Spare, "--database", filepath.Join(site.Dir, "mail.db"),
		"--disable-version-check", "--smtp-disable-rdns"}, nil
}

// seedMail fills the mailbox to its default size of 500, and writes a request that marks a page of it read or unread.
func seedMail(ctx context.Context, site Site, _ string) error {
	a := newAPI(ctx, site)
	var ids []any
	for i := range 500 {
		reply := a.post("/api/v1/send", object{
			"From":    object{"Email": "shop@example.com"},
			"To":      []object{{"Email": fmt.Sprintf("customer%d@example.com", i)}},
			"Subject": fmt.Sprint("Order ", i),
			"Text":    strings.Repeat("Your order is on its way. ", 40),
			"Tags":    []string{"orders", fmt.Sprint("build-", i/50)},
		})
		ids = append(ids, reply["ID"])
	}
	page, err := json.Marshal(ids[450:])
	return errors.Join(a.err, err,
		os.WriteFile(filepath.Join(site.Dir, "mark.json"), fmt.Appendf(nil, `{"Read": {{read}}, "IDs": %s}`, page), 0o644),
		os.WriteFile(filepath.Join(site.Dir, "mark.csv"), []byte("read\ntrue\nfalse\n"), 0o644))
}
