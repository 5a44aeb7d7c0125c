package kube

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// forProfiles matches the names that people give to a port for pprof.
var forProfiles = regexp.MustCompile(`pprof|prof(il|$)|debug|lagwhy`)

// A mesh's proxy serves profiles of its own, and Istio points prometheus.io/port at it.
var (
	proxies    = []string{"istio-proxy", "linkerd-proxy", "kuma-sidecar", "consul-dataplane", "daprd", "queue-proxy", "cloud-sql-proxy"}
	proxyPorts = []int{15020}
)

// usualPorts are those of net/http/pprof's documentation and of the agent. A pod seldom declares them.
var usualPorts = []int{6060, 6061}

// mostTried bounds the search, in which each port takes a kubectl.
const mostTried = 8

// An annotated is where a continuous profiler has been told that a pod serves pprof.
type annotated struct{ port, scheme, path string }

func (p *pod) annotated() annotated {
	a := p.Metadata.Annotations
	for _, profile := range []string{"cpu", "memory", "goroutine"} {
		prefix := "profiles.grafana.com/" + profile + "."
		if port := cmp.Or(a[prefix+"port"], a[prefix+"port_name"]); port != "" {
			return annotated{port, a[prefix+"scheme"], a[prefix+"path"]}
		}
	}
	return annotated{a["pyroscope.io/port"], a["pyroscope.io/scheme"], a["pyroscope.io/profile-cpu-path"]}
}

// base returns the URL that the pod's profiles are under. The tunnel decides its host and port.
func (p Pod) base() string {
	scheme, path := "http", p.path
	if a := p.object.annotated(); a.port != "" && (p.port == "" || p.object.resolve(p.port) == p.object.resolve(a.port)) {
		if a.scheme == "https" {
			scheme = a.scheme
		}
		if path == "" && strings.HasPrefix(a.path, "/") && strings.Contains(a.path, "/pprof/") {
			path = a.path
		}
	}
	return scheme + "://localhost" + path
}

// candidates returns the ports at which to look for pprof, the likeliest first.
func (p Pod) candidates() ([]int, error) {
	object := p.object
	if p.port != "" {
		if port := object.resolve(p.port); port != 0 {
			return []int{port}, nil
		}
		return nil, fmt.Errorf("it has no port called %s: give the port's number", p.port)
	}
	ports := []int{object.resolve(object.annotated().port)}
	for _, hint := range p.hints {
		ports = append(ports, object.resolve(hint))
	}
	main := object.main()
	var named, others []int
	for _, c := range object.containers() {
		for _, port := range c.Ports {
			switch {
			case (port.Protocol != "" && port.Protocol != "TCP") || slices.Contains(proxies, c.Name):
			case forProfiles.MatchString(port.Name) && c.Name == main.Name:
				ports = append(ports, port.ContainerPort)
			case forProfiles.MatchString(port.Name):
				named = append(named, port.ContainerPort)
			case c.Name == main.Name:
				others = append(others, port.ContainerPort)
			}
		}
	}
	// Another container's metrics port may be an exporter's, whose profiles say nothing of the service.
	if metrics := object.resolve(object.Metadata.Annotations["prometheus.io/port"]); object.containerOf(metrics).Name == main.Name {
		others = slices.Insert(others, 0, metrics)
	}
	var distinct []int
	for _, port := range slices.Concat(ports, named, usualPorts, others) {
		if port != 0 && !slices.Contains(distinct, port) && !slices.Contains(proxyPorts, port) {
			distinct = append(distinct, port)
		}
	}
	return distinct[:min(len(distinct), mostTried)], nil
}

// resolve returns the port that has a number or a name, or 0.
func (p *pod) resolve(text string) int {
	if port, ok := portNumber(text); ok {
		return port
	}
	for _, c := range p.containers() {
		for _, port := range c.Ports {
			if text != "" && port.Name == text {
				return port.ContainerPort
			}
		}
	}
	return 0
}

// containers includes init containers, since a sidecar may be one.
func (p *pod) containers() []container {
	return slices.Concat(p.Spec.Containers, p.Spec.InitContainers)
}

// main returns the container that kubectl logs would choose, unless that is a proxy.
func (p *pod) main() container {
	chosen := p.Metadata.Annotations["kubectl.kubernetes.io/default-container"]
	for _, fits := range []func(container) bool{
		func(c container) bool { return c.Name == chosen },
		func(c container) bool { return !slices.Contains(proxies, c.Name) },
		func(container) bool { return true },
	} {
		if i := slices.IndexFunc(p.Spec.Containers, fits); i >= 0 {
			return p.Spec.Containers[i]
		}
	}
	return container{}
}

// containerOf returns the container that declares a port, or else the main one.
func (p *pod) containerOf(port int) container {
	for _, c := range p.containers() {
		for _, declared := range c.Ports {
			if declared.ContainerPort == port {
				return c
			}
		}
	}
	return p.main()
}
