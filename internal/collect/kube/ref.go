// Package kube reaches pods through the user's own kubectl, so that their
// contexts and logins work. It reads workloads and pods, forwards ports, and changes nothing.
package kube

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const scheme = "k8s:"

// A Kind is a resource that has pods, by its name in the API.
type Kind string

// The kinds.
const (
	Pods         Kind = "pods"
	Services     Kind = "services"
	Deployments  Kind = "deployments.apps"
	StatefulSets Kind = "statefulsets.apps"
	DaemonSets   Kind = "daemonsets.apps"
)

// kinds has the spellings that kubectl takes.
var kinds = map[string]Kind{
	"po": Pods, "pod": Pods, "pods": Pods,
	"svc": Services, "service": Services, "services": Services,
	"deploy": Deployments, "deployment": Deployments, "deployments": Deployments,
	"sts": StatefulSets, "statefulset": StatefulSets, "statefulsets": StatefulSets,
	"ds": DaemonSets, "daemonset": DaemonSets, "daemonsets": DaemonSets,
}

// A Ref is a target of the form k8s:KIND/NAME[:PORT][/PATH].
type Ref struct {
	Kind Kind
	Name string
	Port string // a number or a name; "" to look for it
	Path string // where pprof is mounted, as in a URL; may be empty

	text string
}

// IsRef reports whether a target is meant as a Ref. A host called k8s has digits after its colon.
func IsRef(target string) bool {
	rest, ok := strings.CutPrefix(target, scheme)
	return ok && (rest == "" || rest[0] < '0' || rest[0] > '9')
}

// No name can start with a dash, so none is taken for a flag.
var refPattern = sync.OnceValue(func() *regexp.Regexp { // its counts make it slow to compile
	return regexp.MustCompile(`^([A-Za-z]+)(?:\.apps)?/([a-z0-9][a-z0-9.-]{0,252})(?::([a-z0-9][a-z0-9-]{0,62}))?(/[^?#\s]*)?$`)
})

// ParseRef reads a target for which IsRef holds.
func ParseRef(target string) (Ref, error) {
	parts := refPattern().FindStringSubmatch(strings.TrimPrefix(target, scheme))
	if parts == nil || kinds[strings.ToLower(parts[1])] == "" {
		return Ref{}, errors.New("a Kubernetes target is k8s:KIND/NAME[:PORT], with a KIND of pod, deploy, sts, ds or svc: for example, k8s:deploy/shop. Give its namespace with --namespace")
	}
	if _, isNumber := portNumber(parts[3]); !isNumber && parts[3] != "" && strings.Trim(parts[3], "0123456789") == "" {
		return Ref{}, fmt.Errorf("%s is not a port: give one from 1 to 65535, or its name", parts[3])
	}
	return Ref{kinds[strings.ToLower(parts[1])], parts[2], parts[3], parts[4], parts[1] + "/" + parts[2]}, nil
}

// String returns KIND/NAME as the user wrote it.
func (r Ref) String() string { return r.text }

func portNumber(text string) (port int, ok bool) {
	n, err := strconv.ParseUint(text, 10, 16)
	return int(n), err == nil && n > 0
}
