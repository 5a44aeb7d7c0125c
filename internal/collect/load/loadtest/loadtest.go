// Package loadtest starts servers that others wrote, for tests and benchmarks.
// Each listens on loopback, keeps its files in a directory of the caller's, and
// needs no privileges.
package loadtest

import (
	"bytes"
	"crypto/ed25519"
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
	"syscall"
	"time"
)

// A Server is a running server.
type Server struct {
	Address    string // host:port
	TLSAddress string // of nginx, which offers HTTP/2 there, and of grpc-go
	cmd        *exec.Cmd
	exited     chan struct{}
}

// Stop ends the server and waits for it.
func (s *Server) Stop() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	<-s.exited
}

// Find returns the path of a server, which Debian keeps off an ordinary user's PATH.
func Find(name string) (string, error) {
	if path, err := exec.LookPath("/usr/sbin/" + name); err == nil {
		return path, nil
	}
	return exec.LookPath(name)
}

// LargeSize is the size of the body of nginx's /large.
const LargeSize = 3 << 20

const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 900; }
http {
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	log_format brief '$server_protocol $request_method $uri $status $connection';
	access_log %s;
	keepalive_requests 1000000000;
	server {
		listen %s;
		listen %s ssl http2;
		ssl_protocols TLSv1.2 TLSv1.3; ssl_certificate cert.pem; ssl_certificate_key cert.pem;
		root .;
		location = / { return 200 "hello\n"; }
		location = /moved { return 302 /; }
		location = /brief { keepalive_requests 10; return 200 "hello\n"; }
		location = /large { }
		location = /gzip { gzip on; gzip_types *; try_files /large =404; }
	}
	server {
		listen %[3]s;
		server_name localhost;
		ssl_certificate cert.pem; ssl_certificate_key cert.pem;
		keepalive_requests 10;
		return 200 "hello\n";
	}
}
`

// Nginx starts nginx. It serves /, a redirect at /moved, /large, the same chunked
// and compressed at /gzip, and /brief, where a connection ends at its tenth
// request, as does any by TLS to the name localhost.
// Its certificate is in dir/cert.pem, and with log its requests go to dir/access.log.
func Nginx(dir string, log bool) (*Server, error) {
	certificate, err := selfSigned()
	if err != nil {
		return nil, err
	}
	large := filepath.Join(dir, "large")
	if err := errors.Join(os.WriteFile(large, nil, 0o600), os.Truncate(large, LargeSize)); err != nil {
		return nil, err
	}
	accessLog := "off"
	if log {
		accessLog = "access.log brief"
	}
	return start("nginx", dir, func(s *Server) setup {
		return setup{args: []string{"-p", dir, "-c", "nginx.conf", "-e", "stderr"}, files: map[string]string{
			"nginx.conf": fmt.Sprintf(nginxConfig, accessLog, s.Address, s.TLSAddress),
			"cert.pem":   certificate,
		}}
	})
}

const nsdConfig = `server:
	ip-address: %s
	username: ""
	zonesdir: "%s"
	xfrdir: "%[2]s"
	database: ""
	pidfile: "nsd.pid"
	xfrdfile: "xfrd.state"
	zonelistfile: "zone.list"
	server-count: 1
	rrl-ratelimit: 0
remote-control:
	control-enable: no
zone:
	name: example.com
	zonefile: example.zone
`

// NSD starts nsd with the zone example.com. The zone's own name has an A
// record, as has every name under wild.example.com, and big.example.com has
// TXT records that need EDNS or TCP.
func NSD(dir string) (*Server, error) {
	zone := "$ORIGIN example.com.\n$TTL 60\n@ SOA ns hostmaster 1 60 60 60 60\n@ NS ns\n@ A 192.0.2.1\nns A 192.0.2.2\n*.wild A 192.0.2.3\n"
	for _, letter := range "abcd" {
		zone += "big TXT " + strings.Repeat(string(letter), 200) + "\n"
	}
	return start("nsd", dir, func(s *Server) setup {
		return setup{args: []string{"-d", "-c", filepath.Join(dir, "nsd.conf")}, files: map[string]string{
			"nsd.conf": fmt.Sprintf(nsdConfig, strings.Replace(s.Address, ":", "@", 1), dir), "example.zone": zone,
		}}
	})
}

// A setup is how to run a server at the addresses that were picked for it.
type setup struct {
	args  []string
	files map[string]string
	ready func() bool // nil for one that writes NAME.pid once its sockets are bound
}

func start(name, dir string, configure func(*Server) setup) (*Server, error) {
	path, err := Find(name)
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	for range 3 { // another process may take a port first
		s := &Server{exited: make(chan struct{})}
		if s.Address, s.TLSAddress, err = freeAddresses(); err != nil {
			return nil, err
		}
		how := configure(s)
		for file, text := range how.files {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
				return nil, err
			}
		}
		s.cmd = exec.Command(path, how.args...)
		s.cmd.Dir, s.cmd.Stderr = dir, &output
		if err := s.cmd.Start(); err != nil {
			return nil, err
		}
		go func() { _ = s.cmd.Wait(); close(s.exited) }()
		if how.ready == nil {
			how.ready = func() bool { _, err := os.Stat(filepath.Join(dir, filepath.Base(name)+".pid")); return err == nil }
		}
		if s.await(how.ready) {
			return s, nil
		}
		s.Stop()
	}
	return nil, fmt.Errorf("%s did not start:\n%s", name, &output)
}

func (s *Server) await(ready func() bool) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		select {
		case <-s.exited:
			return false
		case <-time.After(10 * time.Millisecond):
		}
		if ready() {
			return true
		}
	}
	return false
}

func freeAddresses() (first, second string, err error) {
	a, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", "", err
	}
	b, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", "", errors.Join(err, a.Close())
	}
	return a.Addr().String(), b.Addr().String(), errors.Join(a.Close(), b.Close())
}

// selfSigned returns a certificate for 127.0.0.1 and its key, in PEM.
func selfSigned() (string, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = "loadtest"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return "", err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), err
}
