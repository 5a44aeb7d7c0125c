package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/format/capture"
)

func decode(t *testing.T, text string) *pod {
	t.Helper()
	p := new(pod)
	if err := json.Unmarshal([]byte(text), p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRefs(t *testing.T) {
	for text, want := range map[string]string{
		"k8s:deploy/shop": "deployments.apps shop  ", "k8s:pod/shop-0.a:6060": "pods shop-0.a 6060 ", "k8s:svc/shop:debug/admin": "services shop debug /admin",
		"k8s:StatefulSet.apps/db": "statefulsets.apps db  ",
		"k8s:":                    "", "k8s:shop": "", "k8s:job/shop": "", "k8s:pod/--all": "", "k8s:pod/a b": "", "k8s:pod/a:0": "", "k8s:pod/a:70000": "", "k8s:secret/a": "",
	} {
		ref, err := ParseRef(text)
		if got := fmt.Sprint(string(ref.Kind)+" ", ref.Name+" ", ref.Port+" ", ref.Path); !IsRef(text) || (err == nil) != (want != "") || (err == nil && got != want) {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
	if IsRef("k8s:6060") {
		t.Error("a host called k8s is taken for a cluster")
	}
}

func TestQuantities(t *testing.T) {
	for text, want := range map[string]float64{
		"500m": 0.5, "2": 2, "1.5Gi": 3 << 29, "128M": 128e6, "129e6": 129e6, "1k": 1000, "1E": 1e18, "100u": 1e-4,
		"": 0, "Gi": 0, "1mi": 0, "-1": 0, "1.2.3": 0, "1e999999999": 0,
	} {
		if got := quantity(text); got != want {
			t.Errorf("%q: got %g, want %g", text, got, want)
		}
	}
}

func TestWherePprofIsLookedFor(t *testing.T) {
	const containers = `"spec": {"containers": [
		{"name": "istio-proxy", "ports": [{"name": "debug", "containerPort": 15090}]},
		{"name": "app", "ports": [{"name": "http", "containerPort": 80}, {"name": "dns", "containerPort": 53, "protocol": "UDP"},
			{"name": "metrics", "containerPort": 90}, {"name": "http-pprof", "containerPort": 70}]},
		{"name": "exporter", "ports": [{"containerPort": 9100}]}]}`
	for _, c := range []struct {
		annotations, asked string
		ports              []int
		base               string
	}{
		{``, "", []int{70, 6060, 6061, 80, 90}, "http://localhost"},
		{``, "metrics", []int{90}, "http://localhost"},
		{`"prometheus.io/port": "90"`, "", []int{70, 6060, 6061, 90, 80}, "http://localhost"},
		{`"prometheus.io/port": "15020"`, "", []int{70, 6060, 6061, 80, 90}, "http://localhost"},
		{`"prometheus.io/port": "9100"`, "", []int{70, 6060, 6061, 80, 90}, "http://localhost"},
		{`"pyroscope.io/port": "7", "pyroscope.io/scheme": "https"`, "8", []int{8}, "http://localhost"},
		{`"profiles.grafana.com/cpu.port_name": "http", "profiles.grafana.com/cpu.scheme": "https", "profiles.grafana.com/cpu.path": "/a/debug/pprof/profile"`,
			"", []int{80, 70, 6060, 6061, 90}, "https://localhost/a/debug/pprof/profile"},
	} {
		p := Pod{object: decode(t, `{"metadata": {"annotations": {`+c.annotations+`}}, `+containers+`}`), port: c.asked}
		if ports, err := p.candidates(); err != nil || !slices.Equal(ports, c.ports) || p.base() != c.base {
			t.Errorf("{%s} %q: got %v under %s, and %v", c.annotations, c.asked, ports, p.base(), err)
		}
	}
}

func TestFactsAreOfTheContainerBehindThePort(t *testing.T) {
	p := decode(t, `{"metadata": {"name": "shop-0", "namespace": "prod"},
		"spec": {"resources": {"limits": {"cpu": "1500m"}}, "containers": [{"name": "first", "resources": {"limits": {"memory": "1Mi"}}}, {
			"name": "app", "ports": [{"containerPort": 6060}], "resources": {"limits": {"memory": "1Gi"}, "requests": {"cpu": "1100m"}},
			"env": [
				{"name": "MEBIBYTES", "valueFrom": {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}},
				{"name": "GOMEMLIMIT", "value": "$(MEBIBYTES)MiB"},
				{"name": "GOMAXPROCS", "valueFrom": {"resourceFieldRef": {"resource": "requests.cpu", "divisor": "0"}}},
				{"name": "GOGC", "valueFrom": {"secretKeyRef": {"name": "settings", "key": "gc"}}}]}]},
		"status": {"phase": "Running", "containerStatuses": [{"name": "app", "restartCount": 3,
			"resources": {"limits": {"memory": "2Gi"}, "requests": {"cpu": "1100m"}},
			"state": {"waiting": {"reason": "CrashLoopBackOff"}},
			"lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": "2026-03-04T09:15:00Z"}}}]}}`)
	want := capture.Pod{
		Name: "shop-0", Namespace: "prod", Container: "app", CPULimit: 1.5, CPURequest: 1.1, MemoryLimit: 2 << 30, GOMEMLIMIT: 1 << 30, GOMAXPROCS: 2, Restarts: 3,
		LastExit: capture.Exit{At: time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC), Status: 137, Reason: "OOMKilled", OOMKilled: true},
	}
	if diff := cmp.Diff(want, p.facts(6060)); diff != "" {
		t.Error(diff)
	}
	if why := p.notRunning(6060); !strings.Contains(why, "CrashLoopBackOff; it was killed for want of memory") {
		t.Error(why)
	}
}

func TestKubectlsLastWordIsPassedOn(t *testing.T) {
	var said messages
	fmt.Fprint(&said, "E0304 09:15:00.000000 1 memcache.go:265] noise\nerror: context \"prod\" does not exist\n")
	if got := said.failure(errors.New("exit status 1")).Error(); !strings.HasPrefix(got, `kubectl failed (context "prod" does not exist): `) {
		t.Error(got)
	}
}
