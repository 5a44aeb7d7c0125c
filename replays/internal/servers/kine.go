package servers

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"net/http"
	"slices"
)

func kineArgs(site Site) ([]string, error) {
	return []string{"--listen-address", site.Addr, "--endpoint", site.Postgres,
		"--metrics-bind-address", site.Pprof, "--metrics-enable-profiling"}, nil
}

// seedKine stores 20,000 objects of 1 KB in 200 namespaces, each by the transaction with which Kubernetes creates one.
func seedKine(ctx context.Context, site Site, _ string) error {
	a := newAPI(ctx, site)
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	a.client.Transport = transport

	value := bytes.Repeat([]byte("0123456789abcdef"), 64)
	for i := range 20000 {
		key := fmt.Appendf(nil, "/registry/configmaps/team-%03d/config-%d", i%200, i)
		// The field numbers are those of etcd's TxnRequest: if the key's last revision is 0, put it.
		absent := slices.Concat([]byte{2 << 3, 2}, field(3, key), []byte{6 << 3, 0})
		put := field(2, slices.Concat(field(1, key), field(2, value)))
		txn := slices.Concat(field(1, absent), field(2, put))
		a.send("/etcdserverpb.KV/Txn", "application/grpc", append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(txn))), txn...))
	}
	return a.err
}

// field encodes a protobuf field that holds bytes or a message.
func field(number byte, value []byte) []byte {
	return append(binary.AppendUvarint([]byte{number<<3 | 2}, uint64(len(value))), value...)
}
