package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Pod is one that a Ref stands for, as it was when it was last read.
type Pod struct {
	client Client
	object *pod
	port   string   // that the user asked for, as a number or a container port's name; may be empty
	hints  []string // likewise, the ports that its Service names for profiles
	path   string
}

// Name returns the pod's name.
func (p Pod) Name() string { return p.object.Metadata.Name }

// IP returns the pod's address in the cluster, or "" if it has none yet.
func (p Pod) IP() string { return p.object.Status.PodIP }

// Find returns a Ref's pods by name, without those that have ended or are being removed. There is at least one.
func (c Client) Find(ctx context.Context, ref Ref) ([]Pod, error) {
	like := Pod{port: ref.Port, path: ref.Path}
	var objects []*pod
	var err error
	switch ref.Kind {
	case Pods:
		objects = []*pod{new(pod)}
		err = c.get(ctx, objects[0], string(Pods), ref.Name)
	case Services:
		objects, err = c.behindService(ctx, ref, &like)
	default:
		objects, err = c.ofWorkload(ctx, ref)
	}
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s has no pods at the moment: see kubectl describe %[1]s", ref)
	}
	var pods []Pod
	for _, object := range objects {
		like.object, like.client = object, Client{Context: c.Context, Namespace: object.Metadata.Namespace}
		pods = append(pods, like)
	}
	slices.SortFunc(pods, func(a, b Pod) int { return cmp.Compare(a.Name(), b.Name()) })
	return pods, nil
}

func (c Client) list(ctx context.Context, selector labelSelector) ([]*pod, error) {
	var list struct{ Items []*pod }
	err := c.get(ctx, &list, string(Pods), "--selector="+selector.String())
	return slices.DeleteFunc(list.Items, func(p *pod) bool {
		return p == nil || p.Metadata.DeletionTimestamp != nil || p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed"
	}), err
}

// behindService also reads the Service's ports into like.
func (c Client) behindService(ctx context.Context, ref Ref, like *Pod) ([]*pod, error) {
	var s service
	if err := c.get(ctx, &s, string(Services), ref.Name); err != nil {
		return nil, err
	}
	if len(s.Spec.Selector) == 0 {
		return nil, fmt.Errorf("%s has no selector, so it has no pods of its own: name the workload, as in k8s:deploy/%s", ref, ref.Name)
	}
	for _, port := range s.Spec.Ports {
		if ref.Port != "" && (ref.Port == port.Name || ref.Port == strconv.Itoa(port.Port)) {
			like.port = string(port.TargetPort)
		} else if forProfiles.MatchString(port.Name) {
			like.hints = append(like.hints, string(port.TargetPort))
		}
	}
	return c.list(ctx, labelSelector{MatchLabels: s.Spec.Selector})
}

// ofWorkload goes by ownership too, since a canary's pods often match the same selector.
func (c Client) ofWorkload(ctx context.Context, ref Ref) ([]*pod, error) {
	var w workload
	if err := c.get(ctx, &w, string(ref.Kind), ref.Name); err != nil {
		return nil, err
	}
	pods, err := c.list(ctx, w.Spec.Selector)
	return slices.DeleteFunc(pods, func(p *pod) bool { return !p.ownedBy(w.Metadata, ref.Kind) }), err
}

func (p *pod) ownedBy(owner metadata, kind Kind) bool {
	for _, o := range p.Metadata.OwnerReferences {
		// A ReplicaSet is named after its Deployment, which spares the right to read it.
		if o.UID == owner.UID || (kind == Deployments && o.Kind == "ReplicaSet" && o.Name == owner.Name+"-"+p.Metadata.Labels["pod-template-hash"]) {
			return true
		}
	}
	return false
}

// String writes the selector as kubectl takes it.
func (s labelSelector) String() string {
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		terms = append(terms, key+"="+s.MatchLabels[key])
	}
	for _, e := range s.MatchExpressions {
		switch e.Operator {
		case "Exists":
			terms = append(terms, e.Key)
		case "DoesNotExist":
			terms = append(terms, "!"+e.Key)
		default:
			terms = append(terms, fmt.Sprintf("%s %s (%s)", e.Key, strings.ToLower(e.Operator), strings.Join(e.Values, ",")))
		}
	}
	return strings.Join(terms, ",")
}
