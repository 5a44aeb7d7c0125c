// An export that streams 1 MB of CSV to an SFTP server as it is written.
package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/csv"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"example.com/app/service"
)

func seed() {
	secret := make([]byte, ed25519.SeedSize)
	service.Must(rand.Read(secret))
	service.Check(os.WriteFile(filepath.Join(service.Dir, "key"), secret, 0o600))
}

func hostKey() ssh.Signer {
	return service.Must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(service.Must(os.ReadFile(filepath.Join(service.Dir, "key"))))))
}

// discard is a file system that keeps nothing, so the server can let anyone in.
type discard struct{}

func (d discard) Filewrite(*sftp.Request) (io.WriterAt, error) { return d, nil }
func (discard) WriteAt(p []byte, _ int64) (int, error)         { return len(p), nil }

func server(l net.Listener) {
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(hostKey())
	files := sftp.InMemHandler()
	files.FilePut = discard{}
	for {
		_, channels, requests, err := ssh.NewServerConn(service.Must(l.Accept()), config)
		if err != nil {
			continue
		}
		go ssh.DiscardRequests(requests)
		for offer := range channels {
			channel, requests, err := offer.Accept()
			service.Check(err)
			service.Check((<-requests).Reply(true, nil))
			_ = sftp.NewRequestServer(channel, files).Serve()
		}
	}
}

func writeOrders(pipe *io.PipeWriter) {
	out := csv.NewWriter(pipe)
	for i := range 16000 {
		_ = out.Write([]string{strconv.Itoa(i), "Green tea in a tin", "Drinks", "North", "Shipped", "Card", "EUR", "4.50"})
	}
	out.Flush()
	pipe.CloseWithError(out.Error())
}

func export(client *sftp.Client) (int64, error) {
	file, err := client.OpenFile("/orders.csv", os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	orders, pipe := io.Pipe()
	defer orders.Close()
	go writeOrders(pipe)
	return io.Copy(file, orders)
}

func routes(mux *http.ServeMux) {
	conn := service.Must(ssh.Dial("tcp", service.Peer, &ssh.ClientConfig{HostKeyCallback: ssh.FixedHostKey(hostKey().PublicKey())}))
	client := service.Must(sftp.NewClient(conn))
	mux.HandleFunc("POST /export", func(w http.ResponseWriter, _ *http.Request) {
		n, err := export(client)
		service.Reply(w, n, err)
	})
}

func main() { service.Main(service.Workload{Seed: seed, Peer: server, Routes: routes}) }
