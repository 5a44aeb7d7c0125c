package httpload

import (
	"bufio"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

var goodReplies = []string{
	"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello",
	"HTTP/1.1 503 Busy\r\nCONTENT-LENGTH:0\r\nConnection: Upgrade, Close\r\n\r\n",
	"HTTP/1.1 200\nTransfer-Encoding: chunked\nLong: one\n two\n\nA;x=y\r\n0123456789\r\n1\r\n\n\r\n0\r\nTrailer: z\r\n\r\n",
	"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
	"HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\n",
	"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 1\r\n\r\nx",
	"HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\nx",
}

func feedPieces(data []byte, size int) (r reply, unread int, err error) {
	for piece := range slices.Chunk(data, size) {
		rest, err := r.feed(piece)
		if err != nil {
			return r, 0, err
		}
		unread += len(rest)
	}
	return r, unread, nil
}

func TestRepliesAreFramedAsNetHTTPFramesThem(t *testing.T) {
	for _, text := range goodReplies {
		want, err := http.ReadResponse(bufio.NewReader(strings.NewReader(text)), nil)
		if err != nil {
			t.Fatal(err)
		}
		length, err := io.Copy(io.Discard, want.Body)
		if want.Body.Close(); err != nil {
			t.Fatal(err)
		}
		for size := 1; size < 2*len(text); size++ {
			got, unread, err := feedPieces([]byte("HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n"+text+"next"), size)
			if err != nil || got.state != complete || got.status != want.StatusCode || got.bodyBytes != length || got.keepAlive == want.Close || unread != len("next") {
				t.Fatalf("%q in pieces of %d: %+v, %d unread, %v", text, size, got, unread, err)
			}
		}
	}
}

func TestMalformedReplies(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\n"
	for _, text := range []string{
		"hello", "HTTP/1.1 20 OK\r\n", "HTTP/1.1 2000\r\n", "HTTP/1.1 099 x\r\n", ok + "no colon\r\n",
		ok + "Content-Length: -1\r\n", ok + "Content-Length: 1\r\nContent-Length: 2\r\n", ok + "Content-Length: 99999999999999999999\r\n",
		ok + "Transfer-Encoding: chunked\r\n\r\nzz\r\n", ok + "Transfer-Encoding: chunked\r\n\r\n1\r\nxx\r\n", ok + strings.Repeat("x", maxHead),
	} {
		if _, _, err := feedPieces([]byte(text), 7); err == nil {
			t.Errorf("%.60q was accepted", text)
		}
	}
}

// FuzzReply checks that how a reply is split makes no difference.
func FuzzReply(f *testing.F) {
	for _, text := range goodReplies {
		f.Add([]byte(text), uint8(3))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		whole, wholeUnread, wholeErr := feedPieces(data, len(data)+1)
		split, splitUnread, splitErr := feedPieces(data, int(size)+1)
		if (wholeErr == nil) != (splitErr == nil) || wholeErr == nil &&
			(whole.state != split.state || whole.status != split.status || whole.bodyBytes != split.bodyBytes || wholeUnread != splitUnread) {
			t.Fatalf("whole: %+v, %v; split: %+v, %v", whole, wholeErr, split, splitErr)
		}
	})
}
