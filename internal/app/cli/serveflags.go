package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/render/web"
)

// serveFlags are what every command with a page shares.
type serveFlags struct {
	address string
	noOpen  bool
}

func addServeFlags(cmd *cobra.Command) *serveFlags {
	f := new(serveFlags)
	cmd.Flags().StringVar(&f.address, "listen", "", "serve the page on this `ADDRESS`, such as :7070 (default: a free port on loopback); beyond loopback it needs the token in the printed URL")
	cmd.Flags().BoolVar(&f.noOpen, "no-open", false, "print the page's URL, and do not open a browser")
	return f
}

// listen binds the address. Call it before slow work, so that a mistake shows at once.
func (f *serveFlags) listen() (*web.Server, error) {
	server, err := web.Listen(f.address)
	if err != nil {
		return nil, fmt.Errorf("--listen %s: %w", f.address, err)
	}
	return server, nil
}

// serve prints the page's URL, opens it, and serves until the command is interrupted.
func (f *serveFlags) serve(cmd *cobra.Command, server *web.Server, handler http.Handler) error {
	mustFinish(cmd)
	progress := terminal.NewProgress(cmd.ErrOrStderr())
	if server.Public() {
		progress.Step("Other machines can reach this address. They need the token in the URL, which is not encrypted on the way.")
	}
	fmt.Fprintln(cmd.OutOrStdout(), server.URL())
	if !f.noOpen {
		if err := server.OpenBrowser(); err != nil {
			progress.Step("No browser was opened (%v): open the URL yourself.", err)
		}
	}
	progress.Step("Press Ctrl-C to stop.")
	return server.Serve(cmd.Context(), handler)
}
