package s3uring_test

import (
	"bufio"
	"crypto/tls"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"lakesql/internal/s3test"
	"lakesql/storage/s3uring"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	*testing.T
	options    s3uring.Options
	downloader *s3uring.Downloader
	server     *s3test.Server
	bucket     *s3uring.Bucket
	data       []byte // of the key "object"
}

// eachMode runs a test on io_uring and on net/http.
func eachMode(t *testing.T, test func(*fixture)) {
	for _, mode := range []s3uring.Mode{s3uring.Uring, s3uring.Portable} {
		t.Run(string(mode), func(t *testing.T) {
			f := &fixture{T: t, options: s3uring.Options{
				Mode: mode, Backoff: 50 * time.Microsecond, NoHedging: true,
				Proxy: func(*url.URL) (*url.URL, error) { return nil, nil },
			}}
			f.configure(func(*s3uring.Options) {})
			test(f)
		})
	}
}

// eachTransport runs a test in both modes, with and without TLS, on a server that checks signatures.
func eachTransport(t *testing.T, test func(*fixture)) {
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			eachMode(t, func(f *fixture) {
				f.server = s3test.New(f.T, s3test.Options{TLS: scheme == "https", CheckSignatures: true}, "lake")
				f.configure(func(o *s3uring.Options) { o.TLS = &tls.Config{RootCAs: f.server.RootCAs()} })
				f.bucket = f.bucketAs("lake", s3test.AccessKey, s3test.SecretKey)
				f.data = f.write("object", 1<<20+17)
				test(f)
			})
		})
	}
}

func (f *fixture) configure(change func(*s3uring.Options)) {
	change(&f.options)
	downloader, err := s3uring.New(f.options)
	if err != nil {
		f.Skip(err)
	}
	f.Cleanup(func() { require.NoError(f, downloader.Close()) })
	f.downloader = downloader
}

func (f *fixture) bucketAs(name, accessKey, secretKey string) *s3uring.Bucket {
	return &s3uring.Bucket{
		Name: name, URL: f.server.URL + "/" + name,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	}
}

func (f *fixture) write(key string, sizeBytes int) []byte {
	data := make([]byte, sizeBytes)
	_, _ = rand.NewChaCha8([32]byte{byte(sizeBytes)}).Read(data)
	path := filepath.Join(f.server.Dir, "lake", key)
	require.NoError(f, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(f, os.WriteFile(path, data, 0o666))
	return data
}

func (f *fixture) request(offset, length int) s3uring.Request {
	return s3uring.Request{Bucket: f.bucket, Key: "object", Offset: int64(offset), Into: make([]byte, length)}
}

func (f *fixture) get(request s3uring.Request) (s3uring.Result, error) {
	return f.downloader.Get(f.Context(), request)
}

func (f *fixture) requireRange(offset, length int) s3uring.Result {
	f.Helper()
	result, err := f.get(f.request(offset, length))
	require.NoError(f, err)
	require.True(f, string(f.data[offset:offset+length]) == string(result.Data), "wrong bytes at %d+%d", offset, length)
	return result
}

// failFirst gives the next requests these faults, and none to those after.
func (f *fixture) failFirst(faults ...s3test.Fault) {
	var seen atomic.Int64
	f.server.SetFaults(func(s3test.Request) s3test.Fault {
		if n := int(seen.Add(1)); n <= len(faults) {
			return faults[n-1]
		}
		return s3test.Fault{}
	})
}

func (f *fixture) failAlways(fault s3test.Fault) {
	f.server.SetFaults(func(s3test.Request) s3test.Fault { return fault })
}

// serveRaw points the bucket at a server that answers one request on each connection as reply does.
func (f *fixture) serveRaw(reply func(net.Conn)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(f, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				reply(conn)
			}
			_ = conn.Close()
		}
	})
	f.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	f.bucket = &s3uring.Bucket{Name: "lake", URL: "http://" + listener.Addr().String() + "/lake"}
}
