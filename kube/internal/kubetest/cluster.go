// Package kubetest runs a real Kubernetes control plane on loopback, with Berth beside it, for the tests, the benchmark
// and the demo. It has no kubelet: callers create Nodes with their status, and end pods themselves.
package kubetest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/kube/internal/kubeapi"
)

// ErrNotInstalled says that one of the control plane's programs is not on PATH.
var ErrNotInstalled = errors.New("install kubernetes-server, kubernetes-client and etcd from conda-forge")

// Cluster is etcd and an API server, and whatever else has been started for them.
type Cluster struct {
	// Dir holds the data, the kubeconfigs and the logs.
	Dir string
	// ID is the UID of the namespace kube-system.
	ID string
	// Address is the API server's host and port, and CAFile what its certificate is checked against.
	Address, CAFile string
	// AdminConfig, BridgeConfig and NobodyConfig are the paths of kubeconfigs. The bridge's has the rights that
	// deploy/kubernetes grants, writing labels included, and nobody's has none.
	AdminConfig, BridgeConfig, NobodyConfig string
	// Admin has every right.
	Admin *kubeapi.Client
	// Etcd and APIServer may be killed and started again. AwaitReady waits for them.
	Etcd, APIServer *localcluster.Process

	processes *localcluster.Cluster
}

// Installed returns an error that wraps ErrNotInstalled unless every program is on PATH.
func Installed() error {
	for _, program := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is not on PATH: %w", program, ErrNotInstalled)
		}
	}
	return nil
}

// Start runs a cluster in an empty directory, with extra flags for the API server. The working directory must be in
// Berth's source, where it finds deploy/kubernetes.
func Start(ctx context.Context, dir string, apiServerFlags ...string) (*Cluster, error) {
	if err := Installed(); err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, processes: &localcluster.Cluster{Dir: dir}}
	if err := c.start(ctx, apiServerFlags); err != nil {
		c.Close()
		return nil, fmt.Errorf("start Kubernetes: %w", err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, flags []string) (err error) {
	var etcd, etcdPeer string
	for _, address := range []*string{&etcd, &etcdPeer, &c.Address} {
		if *address, err = localcluster.FreeAddress(); err != nil {
			return err
		}
	}
	security, err := localcluster.NewSecurity(c.Dir)
	if err != nil {
		return err
	}
	c.CAFile = security.CA
	if err := errors.Join(c.writeUsers(), c.writeSigningKey()); err != nil {
		return err
	}
	etcd, etcdPeer = "http://"+etcd, "http://"+etcdPeer
	c.Etcd = c.processes.Other("etcd", "etcd", "--data-dir="+c.path("etcd"), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+etcdPeer, "--initial-advertise-peer-urls="+etcdPeer, "--initial-cluster=default="+etcdPeer)
	host, port, _ := net.SplitHostPort(c.Address) // FreeAddress made it
	c.APIServer = c.processes.Other("kube-apiserver", "kube-apiserver", append([]string{
		"--etcd-servers=" + etcd, "--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--tls-cert-file=" + security.Cert, "--tls-private-key-file=" + security.Key,
		"--token-auth-file=" + c.path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://" + c.Address, "--service-account-key-file=" + c.path("signing.key"),
		"--service-account-signing-key-file=" + c.path("signing.key"),
		"--service-cluster-ip-range=10.0.0.0/24", "--endpoint-reconciler-type=none",
		// With these, a pod would wait for its namespace's service account, and a Node for its kubelet.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
	}, flags...)...)
	if c.Admin, err = kubeapi.Connect(c.AdminConfig); err != nil {
		return err
	}
	if err := errors.Join(c.Etcd.Start(), c.APIServer.Start()); err != nil {
		return err
	}
	if err := c.AwaitReady(ctx); err != nil {
		return err
	}
	return c.grantBridge(ctx)
}

// AwaitReady waits until the API server serves, and has made its own namespaces.
func (c *Cluster) AwaitReady(ctx context.Context) error {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	return localcluster.Await(ctx, func() (err error) {
		for _, p := range []*localcluster.Process{c.Etcd, c.APIServer} {
			if !p.Running() {
				giveUp()
				return fmt.Errorf("%s has ended:\n%s", p.Name, LogTail(p))
			}
		}
		for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
			if err := c.Admin.REST().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error(); err != nil {
				return err
			}
		}
		c.ID, err = c.Admin.ClusterID(ctx)
		return err
	})
}

// Close kills every process of the cluster.
func (c *Cluster) Close() { c.processes.Close() }

// Kubectl runs kubectl as the admin, with some standard input, and returns its standard output.
func (c *Cluster) Kubectl(ctx context.Context, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "kubectl", append([]string{"--kubeconfig", c.AdminConfig, "--cache-dir", c.path("kubectl")}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, stderr.String())
	}
	return string(output), err
}

// LogTail returns the end of a process's log, for a message.
func LogTail(p *localcluster.Process) string {
	const length = 4000
	log := p.Log()
	return log[max(0, len(log)-length):]
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

// writeUsers gives each user a token and a kubeconfig. The bridge has the name of its service account, so that the
// bindings in deploy/kubernetes apply as they are.
func (c *Cluster) writeUsers() error {
	c.AdminConfig, c.BridgeConfig, c.NobodyConfig = c.path("admin.kubeconfig"), c.path("bridge.kubeconfig"), c.path("nobody.kubeconfig")
	var tokens strings.Builder
	for _, user := range []struct{ config, name, group string }{
		{c.AdminConfig, "admin", "system:masters"},
		{c.BridgeConfig, "system:serviceaccount:berth:berth-kube", "system:serviceaccounts"},
		{c.NobodyConfig, "nobody", "nobody"},
	} {
		token := rand.Text()
		fmt.Fprintf(&tokens, "%s,%s,%s,%s\n", token, user.name, user.name, user.group)
		err := clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: "https://" + c.Address, CertificateAuthority: c.CAFile}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"local": {Token: token}},
			Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "local"}},
			CurrentContext: "local",
		}, user.config)
		if err != nil {
			return err
		}
	}
	return os.WriteFile(c.path("tokens.csv"), []byte(tokens.String()), 0o600)
}

func (c *Cluster) writeSigningKey() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return err
	}
	return os.WriteFile(c.path("signing.key"), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), 0o600)
}

func (c *Cluster) grantBridge(ctx context.Context) error {
	root, err := repositoryRoot()
	if err != nil {
		return err
	}
	manifests := filepath.Join(root, "deploy", "kubernetes")
	_, err = c.Kubectl(ctx, "", "create", "--validate=false", "-f", filepath.Join(manifests, "rbac.yaml"), "-f", filepath.Join(manifests, "rbac-write-labels.yaml"))
	if err != nil {
		return err
	}
	bridge, err := kubeapi.Connect(c.BridgeConfig)
	if err != nil {
		return err
	}
	// The API server learns of new roles from a watch, and a bridge that starts before then exits.
	return localcluster.Await(ctx, func() error { return bridge.CheckPermissions(ctx, kubeapi.ToSchedule|kubeapi.ToWriteLabels) })
}

// repositoryRoot looks upwards from the working directory.
func repositoryRoot() (string, error) {
	dir, err := os.Getwd()
	for err == nil {
		if _, err := os.Stat(filepath.Join(dir, "kube", "go.mod")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			break
		}
		dir = filepath.Dir(dir)
	}
	return "", errors.Join(errors.New("the working directory is not in Berth's source"), err)
}
