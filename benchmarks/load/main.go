// Load measures the CPU that lagwhy load spends on a request, beside wrk, h2load,
// hey, vegeta and dnsperf, against nginx, grpc-go and nsd on loopback. With -memory it shows
// peak memory for runs of growing length instead.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect/load/loadtest"
)

const vegetaModule = "github.com/tsenart/vegeta/v12@v12.13.0"

var (
	seconds = flag.Int("seconds", 3, "the length of each run")
	rounds  = flag.Int("rounds", 3, "the runs of each tool, taken in turn; the median is shown")
	only    = flag.String("only", "", "run only the contests whose names hold this `text`")
	memory  = flag.Bool("memory", false, "measure memory against the length of a run")
	binary  = flag.String("lagwhy", "", "measure this `binary` instead of building one")
)

// A tool is a command line, and the way to learn how many requests it made.
type tool struct {
	name  string
	args  []string
	count func(output []byte) (float64, error)
}

// A contest is one load made by several tools. The first is the one to beat.
type contest struct {
	name  string
	tools []tool
}

func main() {
	flag.Parse()
	measure.Main(func(dir string) (err error) {
		if *binary == "" {
			if *binary, err = measure.Lagwhy(dir); err != nil {
				return err
			}
		}
		nginx, err := loadtest.Nginx(dir, false)
		if err != nil {
			return err
		}
		defer nginx.Stop()
		nsd, err := loadtest.NSD(dir)
		if err != nil {
			return err
		}
		defer nsd.Stop()
		fmt.Println(measure.Machine())
		if *memory {
			return compareLengths("http://"+nginx.Address+"/", "dns://"+nsd.Address)
		}
		grpcBinary, err := loadtest.BuildGRPC(dir)
		if err != nil {
			return err
		}
		grpcDir, err := os.MkdirTemp(dir, "grpc")
		if err != nil {
			return err
		}
		grpc, err := loadtest.GRPC(grpcBinary, grpcDir)
		if err != nil {
			return err
		}
		defer grpc.Stop()
		all, err := contests(dir, nginx, nsd, grpc)
		if err != nil {
			return err
		}
		return compareTools(all)
	})
}

func contests(dir string, nginx, nsd, grpc *loadtest.Server) ([]contest, error) {
	url, tlsURL, dnsURL := "http://"+nginx.Address+"/", "https://"+nginx.TLSAddress+"/", "dns://"+nsd.Address
	targets, queries, results := filepath.Join(dir, "targets"), filepath.Join(dir, "queries"), filepath.Join(dir, "results")
	// The same request for both tools: h2load needs it encoded and framed.
	const method, request, encoded = "/grpc.testing.TestService/StreamingOutputCall", `{"response_parameters": [{"size": 10}]}`, "\x00\x00\x00\x00\x04\x12\x02\x08\x0a"
	const unary, empty = "/grpc.testing.TestService/EmptyCall", "\x00\x00\x00\x00\x00"
	streamFile, unaryFile := filepath.Join(dir, "stream"), filepath.Join(dir, "unary")
	for path, text := range map[string]string{targets: "GET " + url + "\n", queries: "example.com A\n", streamFile: encoded, unaryFile: empty} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	vegetaPath, err := findVegeta(dir)
	if err != nil {
		return nil, err
	}
	length := fmt.Sprint(*seconds, "s")
	wrk := func(url string) tool {
		return tool{"wrk", []string{"wrk", "-t1", "-c32", "-d" + length, url}, figure(`(\d+) requests in`)}
	}
	hey := func(args ...string) tool {
		perSecond := figure(`Requests/sec:\s+([\d.]+)`) // its count of statuses stops at a million
		return tool{"hey", append([]string{"hey", "-c", "32", "-z", length}, args...), func(output []byte) (float64, error) {
			rate, err := perSecond(output)
			return rate * float64(*seconds), err
		}}
	}
	h2load := func(url string, args ...string) tool {
		return tool{"h2load", append([]string{"h2load", "-c1", "-m32", "-D" + length, url}, args...), figure(`status codes: (\d+) 2xx`)}
	}
	h2loadCall := func(url, body string) tool {
		return h2load(url, "-d", body, "-H", "content-type: application/grpc", "-H", "te: trailers")
	}
	varied := func(t tool) tool { t.name += ", varying"; return t }
	vegeta := func(pace ...string) tool {
		args := append([]string{vegetaPath, "attack", "-targets", targets, "-output", results, "-duration", length}, pace...)
		return tool{"vegeta", args, func([]byte) (float64, error) {
			report, err := exec.Command(vegetaPath, "report", results).Output()
			if err != nil {
				return 0, err
			}
			return figure(`200:(\d+)`)(report)
		}}
	}
	dnsperf := func(pace ...string) tool {
		host, port, _ := strings.Cut(nsd.Address, ":")
		args := append([]string{"dnsperf", "-s", host, "-p", port, "-d", queries, "-l", fmt.Sprint(*seconds)}, pace...)
		return tool{"dnsperf", args, figure(`NOERROR (\d+)`)}
	}
	return []contest{
		{"HTTP, 32 clients", []tool{
			wrk(url), lagwhy(url, length, "-c", "32"),
			varied(lagwhy(url+"?id={{id}}", length, "-c", "32", "--var", "id=uuid")),
			hey(url), vegeta("-rate", "0", "-workers", "32", "-max-workers", "32"),
		}},
		{"HTTPS, 32 clients", []tool{wrk(tlsURL), lagwhy(tlsURL, length, "-c", "32", "--http1", "--insecure")}},
		{"HTTP/2, 32 clients", []tool{h2load(tlsURL), lagwhy(tlsURL, length, "-c", "32", "--http2", "--insecure"), hey("-h2", tlsURL)}},
		{"gRPC, 32 clients", []tool{h2loadCall("http://"+grpc.Address+unary, unaryFile), lagwhy("grpc://"+grpc.Address+unary, length, "-c", "32")}},
		{"gRPC over TLS, 32 clients", []tool{
			h2loadCall("https://"+grpc.TLSAddress+unary, unaryFile), lagwhy("grpcs://"+grpc.TLSAddress+unary, length, "-c", "32", "--insecure"),
		}},
		{"gRPC stream, 32 clients", []tool{
			h2loadCall("http://"+grpc.Address+method, streamFile), lagwhy("grpc://"+grpc.Address+method, length, "-c", "32", "--body", request),
			varied(lagwhy("grpc://"+grpc.Address+method, length, "-c", "32", "--body", strings.Replace(request, "10", "{{n}}", 1), "--var", "n=random:1..19")),
		}},
		{"HTTP, 5,000/s", []tool{vegeta("-rate", "5000"), lagwhy(url, length, "--rate", "5000")}},
		{"DNS, 32 clients", []tool{dnsperf("-q", "32"), lagwhy(dnsURL, length, "-c", "32")}},
		{"DNS, 20,000/s", []tool{dnsperf("-Q", "20000"), lagwhy(dnsURL, length, "--rate", "20000")}},
	}, nil
}

func lagwhy(url, length string, pace ...string) tool {
	args := append([]string{*binary, "load", url, "--duration", length, "--warmup", "0s", "--threads", "1", "--format", "json"}, pace...)
	return tool{"lagwhy", args, figure(`"(?:200|OK|NOERROR)": (\d+)`)}
}

func findVegeta(dir string) (string, error) {
	if path, err := exec.LookPath("vegeta"); err == nil {
		return path, nil
	}
	install := exec.Command("go", "install", vegetaModule)
	install.Env = append(os.Environ(), "GOBIN="+dir)
	_, err := measure.Run(install)
	return filepath.Join(dir, "vegeta"), err
}

func figure(pattern string) func([]byte) (float64, error) {
	return func(output []byte) (float64, error) {
		match := regexp.MustCompile(pattern).FindSubmatch(output)
		if match == nil {
			return 0, fmt.Errorf("no %s in:\n%s", pattern, output)
		}
		return strconv.ParseFloat(string(match[1]), 64)
	}
}

type score struct {
	measure.Usage
	requests float64
}

func (s score) microseconds() float64 { return float64(s.CPU/time.Microsecond) / s.requests }

func (t tool) run() (score, error) {
	var output bytes.Buffer
	cmd := exec.Command(t.args[0], t.args[1:]...)
	cmd.Stdout = &output
	usage, err := measure.Run(cmd)
	if err != nil {
		return score{}, err
	}
	requests, err := t.count(output.Bytes())
	return score{usage, requests}, err
}

func compareTools(all []contest) error {
	var rows [][]string
	for _, c := range all {
		if !strings.Contains(c.name, *only) {
			continue
		}
		scores := make([][]score, len(c.tools))
		for range *rounds {
			for i, t := range c.tools {
				s, err := t.run()
				if err != nil {
					return err
				}
				scores[i] = append(scores[i], s)
			}
		}
		for i, t := range c.tools {
			s := median(scores[i])
			rows = append(rows, []string{c.name, t.name, units.Number(s.requests / float64(*seconds)), fmt.Sprintf("%.1f µs", s.microseconds()),
				measure.Ratio(s.microseconds(), median(scores[0]).microseconds()), measure.MiB(s.PeakRSS)})
		}
	}
	measure.Table([]string{"load", "tool", "requests/s", "CPU a request", "ratio", "peak memory"}, rows...)
	return nil
}

func median(scores []score) score {
	slices.SortFunc(scores, func(a, b score) int { return int(1000 * (a.microseconds() - b.microseconds())) })
	return scores[len(scores)/2]
}

func compareLengths(urls ...string) error {
	var rows [][]string
	for _, url := range urls {
		for _, times := range []int{1, 10} {
			length := fmt.Sprint(*seconds*times, "s")
			s, err := lagwhy(url, length, "-c", "32").run()
			if err != nil {
				return err
			}
			scheme, _, _ := strings.Cut(url, ":")
			rows = append(rows, []string{scheme, length, units.Number(s.requests), measure.MiB(s.PeakRSS)})
		}
	}
	measure.Table([]string{"load", "length", "requests", "peak memory"}, rows...)
	return nil
}
