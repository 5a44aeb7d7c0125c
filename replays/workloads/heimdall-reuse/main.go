// A service that makes one HTTPS call for each request.
package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gojek/heimdall/v7/httpclient"

	"example.com/app/service"
)

var certFile, keyFile = filepath.Join(service.Dir, "cert.der"), filepath.Join(service.Dir, "key.der")

func seed() {
	key := service.Must(rsa.GenerateKey(rand.Reader, 2048))
	cert := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	service.Check(os.WriteFile(certFile, service.Must(x509.CreateCertificate(rand.Reader, cert, cert, &key.PublicKey, key)), 0o600))
	service.Check(os.WriteFile(keyFile, x509.MarshalPKCS1PrivateKey(key), 0o600))
}

func stock(l net.Listener) {
	l = tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{{
		Certificate: [][]byte{service.Must(os.ReadFile(certFile))},
		PrivateKey:  service.Must(x509.ParsePKCS1PrivateKey(service.Must(os.ReadFile(keyFile)))),
	}}})
	service.Check(http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { service.Reply(w, 12, nil) })))
}

func routes(mux *http.ServeMux) {
	roots := x509.NewCertPool()
	roots.AddCert(service.Must(x509.ParseCertificate(service.Must(os.ReadFile(certFile)))))
	client := httpclient.NewClient(httpclient.WithHTTPClient(&http.Client{
		Timeout:   time.Second,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 32},
	}))
	mux.HandleFunc("GET /stock", func(w http.ResponseWriter, _ *http.Request) {
		reply, err := client.Get("https://"+service.Peer, nil)
		if err != nil {
			service.Reply(w, nil, err)
			return
		}
		defer reply.Body.Close()
		_, _ = io.Copy(w, reply.Body)
	})
}

func main() { service.Main(service.Workload{Seed: seed, Peer: stock, Routes: routes}) }
