package cli_test

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func TestAJobIsRefusedBeforeItCouldFailInTheCluster(t *testing.T) {
	t.Parallel()
	w := workspace{t, t.TempDir()}
	w.write("large", strings.Repeat("x", 1<<20+1))
	for args, want := range map[string]string{
		"--kubernetes 0":                      "from 1 to 500",
		"--image lagwhy":                      "--kubernetes takes",
		"--kubernetes 3 -c 2":                 "at least 3",
		"--kubernetes 3 --slo p99<1s":         "cannot be used in a Job",
		"--kubernetes 3 --body absent":        "--body",
		"--kubernetes 3 --body large":         "1 MB",
		"--kubernetes 3 --var unused=counter": "unused",
		"--share 3/3 --meet localhost:1":      "INDEX from 0",
	} {
		stdout, stderr := w.lagwhy(2, "load http://shop/ "+args)
		if collecttest.WantText(t, stderr, want); stdout != "" {
			t.Errorf("%s printed %s", args, stdout)
		}
	}
}

func TestAJobCarriesItsProtoFilesAsOneDescriptorSet(t *testing.T) {
	t.Parallel()
	w := workspace{t, t.TempDir()}
	w.write("shop.proto", `syntax = "proto3"; package shop; import "order.proto"; service Orders { rpc Get(Order) returns (Order); }`)
	w.write("order.proto", `syntax = "proto3"; package shop; message Order { int32 id = 1; }`)
	url := "grpc://" + collecttest.FreeAddress(t) + "/shop.Orders/Get"
	manifest, _ := w.lagwhy(0, "load "+url+" --proto shop.proto --kubernetes 2")
	collecttest.WantText(t, manifest, `"--proto=/load/file-1"`, `"`+url+`"`)
	set, err := base64.StdEncoding.DecodeString(regexp.MustCompile(`file-1: "(.*)"`).FindStringSubmatch(manifest)[1])
	if err != nil {
		t.Fatal(err)
	}
	w.write("set", string(set))
	_, stderr := w.lagwhy(2, "load "+url+` --proto set --body {"di":7}`)
	collecttest.WantText(t, stderr, "di", "id")
}
