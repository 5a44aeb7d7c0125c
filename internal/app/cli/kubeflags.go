package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/kube"
)

// kubeFlags say where k8s: targets are.
type kubeFlags struct{ kube.Client }

func addKubeFlags(cmd *cobra.Command) *kubeFlags {
	f := new(kubeFlags)
	cmd.Flags().StringVar(&f.Namespace, "namespace", "", "the Kubernetes `NAMESPACE` of a k8s: target (default kubectl's)")
	cmd.Flags().StringVar(&f.Context, "context", "", "the kubeconfig `CONTEXT` of a k8s: target (default kubectl's)")
	return f
}

func (f *kubeFlags) check(targets []string) error {
	if f.Namespace+f.Context != "" && !slices.ContainsFunc(targets, kube.IsRef) {
		return errors.New("--namespace and --context are for a Kubernetes target, such as k8s:deploy/shop: give one, or leave them out")
	}
	return nil
}

// endpoints returns those of a target's pods, none of them open.
func (f *kubeFlags) endpoints(cmd *cobra.Command, target, pprofURL string, access collect.Access) ([]*kube.Endpoint, error) {
	ref, err := kube.ParseRef(target)
	if err != nil {
		return nil, err
	}
	f.Progress = terminal.NewProgress(cmd.ErrOrStderr())
	pods, err := f.Find(cmd.Context(), ref)
	if err != nil {
		return nil, err
	}
	endpoints := make([]*kube.Endpoint, len(pods))
	for i, pod := range pods {
		if endpoints[i], err = pod.Endpoint(pprofURL, access); err != nil {
			return nil, err
		}
	}
	return endpoints, nil
}

// openOne opens a target that must be one pod. The caller closes it.
func (f *kubeFlags) openOne(cmd *cobra.Command, target string, access collect.Access) (*kube.Endpoint, error) {
	endpoints, err := f.endpoints(cmd, target, "", access)
	if err != nil {
		return nil, err
	}
	e := endpoints[0]
	if len(endpoints) > 1 {
		return nil, fmt.Errorf("%s follows one process, and %s has %d pods: name one, as in k8s:pod/%s", cmd.Name(), strings.TrimPrefix(target, "k8s:"), len(endpoints), e.Name())
	}
	done := f.Progress.While("Looking for the profiles of " + e.Name())
	err = e.Open(cmd.Context())
	if done(); err != nil {
		return nil, err
	}
	f.Progress.Step("Forwarding port %d of %s", e.Port(), e.Name())
	return e, nil
}

// isOnePod reports whether target is k8s:pod/NAME.
func isOnePod(target string) bool {
	ref, err := kube.ParseRef(target)
	return kube.IsRef(target) && err == nil && ref.Kind == kube.Pods
}
