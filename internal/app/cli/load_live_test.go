//go:build live && linux

package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/load/loadtest"
	"github.com/lagwhy/lagwhy/internal/report"
)

const testService = "/grpc.testing.TestService/"

var grpcBinary = sync.OnceValues(func() (string, error) {
	return loadtest.BuildGRPC(filepath.Join(testenv.Root(), ".build", "grpc"))
})

// grpcServer returns a running server, the URL of its service, and its folder.
func grpcServer(t *testing.T, flags ...string) (server *loadtest.Server, url, dir string) {
	t.Helper()
	dir = t.TempDir()
	binary, err := grpcBinary()
	if err == nil {
		server, err = loadtest.GRPC(binary, dir, flags...)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server, "grpc://" + server.Address + testService, dir
}

func loggedCalls(dir string) string {
	log, _ := os.ReadFile(filepath.Join(dir, "calls.log"))
	return string(log)
}

func TestLoadFindsGRPCTypesInEachWay(t *testing.T) {
	t.Parallel()
	for _, reflection := range []string{"v1", "v1alpha", "none"} { // the last leaves the server's binary
		server, url, dir := grpcServer(t, "-reflection", reflection, "-token", "hush")
		args := []string{"--body", `{"payload": {"body": "aGk="}}`, "-H", "User: ann", "-H", "Token: hush", "-n", "5", "-c", "2"}
		plain := loadSection(t, loadCommand(t, append(args, url+"UnaryCall")...))
		secure := loadSection(t, loadCommand(t, append(args, "grpcs://"+server.TLSAddress+testService+"UnaryCall", "--cacert", filepath.Join(dir, "cert.pem"))...))
		if plain.Statuses["OK"] != 5 || secure.Statuses["OK"] != 5 || plain.Protocol != "gRPC" || loggedCalls(dir) != strings.Repeat("[ann] 2 hi\n", 10) {
			t.Errorf("%s: %+v\n%+v\n%s", reflection, plain, secure, loggedCalls(dir))
		}
		// Only reflection knows that the binary's other services are not served.
		output, _ := loadCommand(t, "grpc://"+server.Address, "-H", "Token: hush").CombinedOutput()
		if !strings.Contains(string(output), "TestService/EmptyCall") || strings.Contains(string(output), "ReconnectService") != (reflection == "none") {
			t.Errorf("%s: %s", reflection, output)
		}
	}
}

func TestLoadRefusesBadGRPCBeforeItCalls(t *testing.T) {
	t.Parallel()
	server, url, dir := grpcServer(t)
	web, _ := loadServer(t, http.NotFound)
	for _, c := range [][]string{
		{"TestService/UnaryCall", url + "Unary"},
		{"TestService/UnaryCall", "grpc://" + server.Address + "/shop.Orders/Get"},
		{"stream of requests", url + "FullDuplexCall"},
		{`"payload.bdy": grpc.testing.Payload has type, body`, url + "UnaryCall", "--body", `{"payload": {"bdy": "hush"}}`},
		{"response_size needs a valid int32", url + "UnaryCall", "--body", `{"response_size": "hush"}`},
		{"highest values", url + "UnaryCall", "--body", `{"response_size": {{n}}}`, "--var", "n=random:1..9999999999"},
		{"--insecure", "grpcs://" + server.TLSAddress + testService + "UnaryCall"},
		{"use grpcs://", "grpc://" + server.TLSAddress + testService + "UnaryCall"},
		{"not answer as a gRPC server", strings.Replace(web, "http", "grpc", 1) + testService + "UnaryCall"},
		{"is for HTTP", url + "UnaryCall", "--http1"},
	} {
		cmd := loadCommand(t, c[1:]...)
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), c[0]) || strings.Contains(string(output), "hush") {
			t.Errorf("%q: %v: %s", c, cmd.ProcessState, output)
		}
	}
	if calls := loggedCalls(dir); calls != "" {
		t.Errorf("the server got:\n%s", calls)
	}
}

func TestLoadCountsGRPCByMethodAndStatus(t *testing.T) {
	t.Parallel()
	_, url, _ := grpcServer(t)
	cmd := loadCommand(t, "--targets", "-", "-n", "40", "-c", "4", "--threads", "1")
	cmd.Stdin = strings.NewReader(strings.ReplaceAll(`URLEmptyCall
{"url": "URLUnaryCall", "body": {"response_size": 100000}}
{"url": "URLUnaryCall", "body": {"response_status": {"code": 5, "message": "hush"}}}
{"url": "URLStreamingOutputCall", "body": {"response_parameters": [{"size": 0}, {"size": 50000, "interval_us": 20000}, {"size": 1}]}}`, "URL", url))
	l := loadSection(t, cmd)
	if !maps.Equal(l.Statuses, map[string]int64{"OK": 30, "NOT_FOUND": 10}) || l.Errors != 10 || len(l.Targets) != 3 ||
		l.Targets[1].Name != url+"UnaryCall" || l.Targets[1].Requests != 20 || l.Targets[1].Errors != 10 {
		t.Fatalf("%+v", l)
	}
	if s := l.Streams; s == nil || s.Calls != 10 || s.Messages != 30 || l.Targets[2].P50 < 20 || s.First.P50 > l.Targets[2].P50 {
		t.Errorf("%+v of %+v", s, l.Targets[2])
	}

	cmd = loadCommand(t, url+"UnaryCall", "--targets", "-", "--slo", "p99<1m,errors<60%", "--max-rate", "200", "--duration", "100ms", "--warmup", "0s")
	cmd.Stdin = strings.NewReader("{}\n{\"response_status\":\n {\"code\": 14}}\n")
	if l := loadSection(t, cmd); l.Search.Rate != 200 || l.Target != url+"UnaryCall" || !maps.Equal(l.Statuses, map[string]int64{"OK": 10, "UNAVAILABLE": 10}) {
		t.Errorf("%+v", l)
	}
}

func TestLoadObeysAGRPCServersLimits(t *testing.T) {
	t.Parallel()
	_, url, dir := grpcServer(t, "-streams", "3", "-age", "100ms")
	// Each request is larger than the window that the server starts with.
	body := filepath.Join(dir, "body.json")
	if err := os.WriteFile(body, fmt.Appendf(nil, `{"payload": {"body": "{{n}} %s"}}`, strings.Repeat("x", 100_000)), 0o600); err != nil {
		t.Fatal(err)
	}
	l := loadSection(t, loadCommand(t, url+"UnaryCall", "--body", body, "--var", "n=counter", "-c", "20", "--connections", "1", "--duration", "600ms", "--warmup", "0s"))
	calls := loggedCalls(dir)
	if l.Errors != 0 || l.Requests == 0 || int64(strings.Count(calls, "\n")) != l.Requests+l.Unmeasured || strings.Count(calls, " 100002 1 x") != 1 {
		t.Errorf("the server got %d of %+v", strings.Count(calls, "\n"), l)
	}
	l = loadSection(t, loadCommand(t, url+"EmptyCall", "--rate", "1000", "-n", "500", "--connections", "1"))
	if l.Statuses["OK"] != 500 || l.Connections < 2 {
		t.Errorf("%+v", l)
	}
}

func TestRunPutsGRPCLoadOnItsProgram(t *testing.T) {
	t.Parallel()
	stopped, url, dir := grpcServer(t) // for a free address
	stopped.Stop()
	binary, _ := grpcBinary()
	cmd := exec.Command(testenv.Lagwhy(t), "run", binary, "--load", url+"UnaryCall", "--body", `{"response_size": 1}`, "-n", "20", "--format", "json",
		"--", "-listen", stopped.Address, "-reflection", "none")
	cmd.Dir = dir
	if l := loadSection(t, cmd); l.Statuses["OK"] != 20 {
		t.Errorf("%+v", l)
	}
}

// Etcd has no reflection, and gogo's generated code.
func TestDiagnoseAgreesWithEtcdsMetrics(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "etcd")
	dir := t.TempDir()
	etcd, err := loadtest.Etcd(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(etcd.Stop)
	metric := func(pattern string) int64 {
		response, err := http.Get("http://" + etcd.Address + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		match := regexp.MustCompile(`(?m)^` + pattern + ` (\d+)$`).FindSubmatch(text)
		if match == nil {
			t.Fatalf("etcd has no metric %s", pattern)
		}
		n, _ := strconv.ParseInt(string(match[1]), 10, 64)
		return n
	}
	handled := func(code, method string) int64 {
		return metric(`grpc_server_handled_total\{grpc_code="` + code + `",grpc_method="` + method + `",.*\}`)
	}
	kv := "grpc://" + etcd.Address + "/etcdserverpb.KV/"
	put := loadSection(t, loadCommand(t, kv+"Put", "--body", `{"key": "hush-{{id}}", "value": "{{id}}"}`, "--var", "id=counter", "-n", "100", "-c", "20"))
	if keys := metric("etcd_debugging_mvcc_keys_total"); put.Statuses["OK"] != 100 || handled("OK", "Put") != 100 || keys != 100 {
		t.Errorf("etcd has %d keys after %+v", keys, put)
	}
	if keyless := loadSection(t, loadCommand(t, kv+"Put", "-n", "3")); keyless.Statuses["INVALID_ARGUMENT"] != 3 || handled("InvalidArgument", "Put") != 3 {
		t.Errorf("%+v", keyless)
	}

	read := []string{"--body", `{"key": "hush-{{id}}"}`, "--var", "id=random:1..100", "--rate", "200", "--duration", "1s", "--warmup", "0s", "--timeout", "1m", "--format", "json"}
	diagnose := func(args ...string) *exec.Cmd {
		cmd := exec.Command(testenv.Lagwhy(t), append(append([]string{"diagnose", etcd.Address}, read...), args...)...)
		cmd.Dir = dir
		return cmd
	}
	l := loadSection(t, diagnose("--load", kv+"Range", "-o", "etcd.lagwhy"))
	if l.Requests < 190 || l.Statuses["OK"] != l.Requests || handled("OK", "Range") != l.Requests+l.Unmeasured {
		t.Errorf("etcd handled %d of %+v", handled("OK", "Range"), l)
	}
	checkCaptureLacks(t, filepath.Join(dir, "etcd.lagwhy"), "hush")
	var traced report.Report
	if (workspace{t, dir}).decode(0, "analyze etcd.lagwhy --format json", &traced); traced.Requests == nil {
		t.Errorf("no request was traced: %+v", traced.NotMeasured)
	}

	// As a fleet of one, each instance has its own load.
	before := handled("OK", "Range")
	output, err := diagnose("--load", "grpc://{host}:{port}/etcdserverpb.KV/Range").Output()
	if err != nil || json.Unmarshal(output, new(report.Report)) != nil || handled("OK", "Range") < before+190 {
		t.Errorf("%v: %s", err, output)
	}
}
