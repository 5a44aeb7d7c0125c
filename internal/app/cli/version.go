package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/version"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print lagwhy's version",
		Example: "  lagwhy version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "lagwhy", versionDetails())
			return err
		},
	}
}

func versionDetails() string {
	return fmt.Sprintf("%s (%s %s/%s, capture format %d)", version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH, capture.Format)
}
