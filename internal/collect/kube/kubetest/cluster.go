// Package kubetest gives a test a Kubernetes of its own on loopback: a real API
// server, etcd and controller manager, and a stand-in for the kubelet. A real
// kubelet would rewrite the machine's kernel settings.
package kubetest

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

// Guest is a context, and its user, who may do nothing until given a role. The current context may do anything.
const Guest = "guest"

// A Cluster lasts until its test ends.
type Cluster struct {
	t       *testing.T
	dir     string
	kubelet *kubelet
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: admin
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: apiserver.crt}}]
users: [{name: admin, user: {token: admin-token}}, {name: guest, user: {token: guest-token}}]
contexts: [{name: admin, context: {cluster: test, user: admin}}, {name: guest, context: {cluster: test, user: guest}}]
`

// Start starts a cluster with one node, called "node".
func Start(t *testing.T) *Cluster {
	testenv.Program(t, "kubectl")
	c := &Cluster{t: t, dir: t.TempDir(), kubelet: startKubelet(t)}
	store, peers, api := "http://"+collecttest.FreeAddress(t), "http://"+collecttest.FreeAddress(t), collecttest.FreeAddress(t)
	_, port, _ := net.SplitHostPort(api)
	c.write("kubeconfig", fmt.Sprintf(kubeconfig, api))
	c.write("tokens", "admin-token,admin,1,system:masters\nguest-token,guest,2\n")
	c.write("accounts.key", c.newKey())

	c.serve("etcd", "--data-dir=etcd", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	c.serve("kube-apiserver", "--etcd-servers="+store, "--cert-dir=.", "--bind-address=127.0.0.1", "--secure-port="+port,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=192.0.2.0/24",
		"--token-auth-file=tokens", "--authorization-mode=RBAC", "--disable-admission-plugins=ServiceAccount",
		"--service-account-issuer=test", "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key")
	c.Until("the API server", func() bool {
		_, err := os.Stat(filepath.Join(c.dir, "apiserver.key"))
		if err == nil {
			_, err = c.try("", "get", "--raw=/readyz")
		}
		return err == nil
	})
	c.serve("kube-controller-manager", "--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0",
		"--controllers=deployment,replicaset,statefulset,daemonset,job")
	c.Kubectl(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}, "status": {
		"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": %d}}}}`, c.kubelet.port()),
		"create", "--validate=false", "-f", "-")
	return c
}

// Environment points kubectl at this cluster, and at nothing of the user's.
func (c *Cluster) Environment() []string {
	return []string{"KUBECONFIG=" + filepath.Join(c.dir, "kubeconfig"), "KUBECACHEDIR=" + filepath.Join(c.dir, "cache"), "KUBERC=off"}
}

// Kubectl runs kubectl, which must succeed, and returns all that it printed.
func (c *Cluster) Kubectl(input string, arguments ...string) string {
	c.t.Helper()
	out, err := c.try(input, arguments...)
	if err != nil {
		c.t.Fatalf("kubectl %v: %v\n%s", arguments, err, out)
	}
	return out
}

func (c *Cluster) try(input string, arguments ...string) (string, error) {
	cmd := exec.Command("kubectl", arguments...)
	cmd.Env, cmd.Stdin = append(os.Environ(), c.Environment()...), strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// Pods waits for n pods that match a selector, and returns their names in order.
func (c *Cluster) Pods(selector string, n int) (names []string) {
	c.t.Helper()
	c.Until(fmt.Sprint(n, " pods of ", selector), func() bool {
		names = strings.Fields(c.Kubectl("", "get", "pods", "-l", selector, "-o", "jsonpath={.items[*].metadata.name}"))
		return len(names) == n
	})
	return names
}

// Run stands in for starting a pod: each of its ports leads to an address on loopback.
func (c *Cluster) Run(pod string, ports map[int]string) {
	c.t.Helper()
	c.kubelet.route(pod, ports)
	c.Report(pod, `{"phase": "Running", "podIP": "127.0.0.1"}`)
}

// Report sets fields of a pod's status, as its kubelet would.
func (c *Cluster) Report(pod, status string) {
	c.t.Helper()
	c.Kubectl("", "patch", "pod", pod, "--subresource=status", "--type=merge", "-p", `{"status": `+status+`}`)
}

// Forwards returns how many runs of kubectl port-forward are connected.
func (c *Cluster) Forwards() int { return int(c.kubelet.sessions.Load()) }

// Until waits for a condition.
func (c *Cluster) Until(what string, done func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatal("gave up waiting for " + what)
		}
	}
}

func (c *Cluster) serve(program string, arguments ...string) {
	var log bytes.Buffer
	cmd := exec.Command(testenv.Program(c.t, program), arguments...)
	cmd.Dir, cmd.Stderr = c.dir, &log
	if err := cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() {
		if _, _ = cmd.Process.Kill(), cmd.Wait(); cmd.ProcessState.Exited() {
			c.t.Errorf("%s ended by itself:\n%s", program, log.Bytes()[max(log.Len()-2000, 0):])
		}
	})
}

func (c *Cluster) write(name, text string) {
	if err := os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600); err != nil {
		c.t.Fatal(err)
	}
}

func (c *Cluster) newKey() string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		c.t.Fatal(err)
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		c.t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}
