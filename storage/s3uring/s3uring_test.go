package s3uring_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakesql/internal/s3test"
	"lakesql/storage/s3uring"
)

func TestRangesShareOneConnection(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		for _, r := range [][2]int{{0, 1}, {5, 4096}, {100, 70_000}, {0, len(f.data)}, {len(f.data) - 1, 1}} {
			require.Equal(f, 1, f.requireRange(r[0], r[1]).Requests)
		}
		_, err := f.get(s3uring.Request{Bucket: f.bucket, Key: "missing"})
		require.ErrorIs(f, err, fs.ErrNotExist)
		f.requireRange(3, 3)
		require.EqualValues(f, 1, f.server.Counts().Connections)
	})
}

func TestKeysAreLiteral(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		for i, key := range []string{"a b", "a+b", "100%", "a%20b", "k=v/x", "what?", "#1", "żółć/数据", "~!$&'()*,;:@[]{}", "a\r\nb"} {
			want := f.write(key, i) // the first is empty
			result, err := f.get(s3uring.Request{Bucket: f.bucket, Key: key})
			require.NoError(f, err, key)
			require.Equal(f, string(want), string(result.Data), key)
		}
	})
}

func TestEveryFraming(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		for _, fault := range []s3test.Fault{
			{}, {Chunked: true}, {CloseDelimited: true},
			{IgnoreRange: true}, {IgnoreRange: true, Chunked: true}, {IgnoreRange: true, CloseDelimited: true},
		} {
			f.failAlways(fault)
			require.Equal(f, 1, f.requireRange(200_000, 300_000).Requests, "%+v", fault)
			require.Equal(f, 1, f.requireRange(len(f.data)-10, 10).Requests, "%+v", fault)
			result, err := f.get(s3uring.Request{Bucket: f.bucket, Key: "object", Offset: 7})
			require.NoError(f, err, "%+v", fault)
			require.True(f, bytes.Equal(f.data[7:], result.Data), "%+v", fault)
		}
	})
}

func TestTransientFailuresAreRetried(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		f.failFirst(s3test.Fault{Reset: true}, s3test.Fault{Status: 503}, s3test.Fault{Status: 500},
			s3test.Fault{Status: 429}, s3test.Fault{Status: 400, Code: "RequestTimeout"})
		require.Equal(f, 6, f.requireRange(10, 1000).Requests)

		f.failAlways(s3test.Fault{Status: 503})
		_, err := f.get(f.request(0, 1))
		require.ErrorContains(f, err, "s3://lake/object: the server is throttling requests (HTTP 503 SlowDown) (after 10 attempts)")
	})
}

func TestBrokenBodyResumes(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		f.failFirst(s3test.Fault{CutBody: true}, s3test.Fault{CutBody: true, Chunked: true},
			s3test.Fault{CutBody: true, CloseDelimited: true})
		require.Equal(f, 4, f.requireRange(1, 1<<20).Requests)
		require.EqualValues(f, 1<<20, f.server.Counts().BytesSent, "no byte is fetched twice")
	})
}

func TestStaleConnectionCostsNoAttempt(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		f.requireRange(0, 10)
		f.server.DropConnections()
		require.Equal(f, 1, f.requireRange(0, 10).Requests)
	})
}

func TestStallsTimeOut(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		f.configure(func(o *s3uring.Options) { o.StallTimeout = 150 * time.Millisecond })
		f.failFirst(s3test.Fault{Stall: time.Hour}, s3test.Fault{StallBody: time.Hour})
		require.GreaterOrEqual(f, f.requireRange(0, 500_000).Requests, 3)
	})
}

func TestSlowBodyIsNoStall(t *testing.T) {
	eachMode(t, func(f *fixture) {
		f.configure(func(o *s3uring.Options) { o.StallTimeout = 500 * time.Millisecond })
		f.data = bytes.Repeat([]byte("x"), 80)
		f.serveRaw(func(conn net.Conn) {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 80\r\n\r\n")
			for range 80 {
				time.Sleep(10 * time.Millisecond)
				_, _ = io.WriteString(conn, "x")
			}
		})
		require.Equal(f, 1, f.requireRange(0, 80).Requests)
	})
}

func TestVersionsNeverMix(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		request := f.request(0, 10)
		request.ETag = f.requireRange(0, 10).ETag
		_, err := f.get(request)
		require.NoError(f, err)

		f.write("object", 1<<20)
		for _, fault := range []s3test.Fault{{}, {IgnoreIfMatch: true}} {
			f.failAlways(fault)
			_, err = f.get(request)
			require.ErrorIs(f, err, s3uring.ErrChanged)
			require.ErrorContains(f, err, "s3://lake/object: the object changed")
		}

		var seen atomic.Int32
		f.server.SetFaults(func(s3test.Request) s3test.Fault {
			if seen.Add(1) == 2 {
				f.write("object", 1<<20+1)
			}
			return s3test.Fault{CutBody: seen.Load() == 1}
		})
		_, err = f.get(f.request(0, 500_000))
		require.ErrorIs(f, err, s3uring.ErrChanged, "a resumed body is pinned even where the caller gave no ETag")
	})
}

func TestErrorsNameTheCause(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		elsewhere := f.bucketAs("lake", s3test.AccessKey, s3test.SecretKey)
		elsewhere.Region = "eu-west-1"
		for cause, request := range map[string]s3uring.Request{
			"no such key":    {Bucket: f.bucket, Key: "missing"},
			"no such bucket": {Bucket: f.bucketAs("pond", s3test.AccessKey, s3test.SecretKey), Key: "object"},
			"the access key": {Bucket: f.bucketAs("lake", "nobody", s3test.SecretKey), Key: "object"},
			"the secret key": {Bucket: f.bucketAs("lake", s3test.AccessKey, "s3test-secret-typo"), Key: "object"},
			"access denied":  {Bucket: &s3uring.Bucket{Name: "lake", URL: f.bucket.URL}, Key: "object"},

			"wrong region: the bucket is in us-east-1, not in eu-west-1": {Bucket: elsewhere, Key: "object"},
			"the object is truncated: it has 1048593 bytes":              f.request(len(f.data)-1, 2),
			"the object is truncated (HTTP 416":                          f.request(len(f.data), 1),
		} {
			result, err := f.get(request)
			require.ErrorContains(f, err, "s3://"+request.Bucket.Name+"/"+request.Key+": "+cause)
			require.NotContains(f, err.Error(), "s3test-secret")
			require.Equal(f, cause == "no such key", errors.Is(err, fs.ErrNotExist), cause)
			require.Equal(f, 1, result.Requests, cause)
		}
	})
}

func TestBadEndpoints(t *testing.T) {
	eachMode(t, func(f *fixture) {
		secure, plain := s3test.New(f.T, s3test.Options{TLS: true}), s3test.New(f.T, s3test.Options{})
		ask := func(root string) error {
			_, err := f.get(s3uring.Request{Bucket: &s3uring.Bucket{Name: "lake", URL: root}, Key: "object"})
			return err
		}
		require.ErrorContains(f, ask(secure.URL), "bad certificate at "+secure.URL)
		require.ErrorContains(f, ask(strings.Replace(plain.URL, "http", "https", 1)), "does not speak TLS")
		withPassword := ask(strings.Replace(plain.URL, "//", "//me:hunter2@", 1))
		require.ErrorContains(f, withPassword, "must have the form")
		require.NotContains(f, withPassword.Error(), "hunter2")

		f.configure(func(o *s3uring.Options) { o.TLS = &tls.Config{RootCAs: secure.RootCAs()} })
		require.ErrorContains(f, ask(strings.Replace(secure.URL, "127.0.0.1", "localhost", 1)), "not localhost")
		plain.Close()
		require.ErrorContains(f, ask(plain.URL), "cannot reach "+plain.URL)
	})
}

func TestBadReplies(t *testing.T) {
	eachMode(t, func(f *fixture) {
		for reply, cause := range map[string]string{
			"SSH-2.0-OpenSSH\r\n": "not valid HTTP",
			"HTTP/1.1 206 OK\r\nContent-Range: bytes 3-7/10\r\nContent-Length: 5\r\n\r\n12345": "another range",
			"HTTP/1.1 206 OK\r\nContent-Length: 5\r\n\r\n12345":                                "another range",
			"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n123":                                  "closed the connection",
			"HTTP/1.1 301 Moved\r\nX-Amz-Bucket-Region: ap-south-1\r\n\r\n":                    "the bucket is in ap-south-1",
			"HTTP/1.1 502 Bad Gateway\r\n\r\n<html>":                                           "HTTP 502",
		} {
			f.serveRaw(func(conn net.Conn) { _, _ = io.WriteString(conn, reply) })
			_, err := f.get(f.request(0, 5))
			require.ErrorContains(f, err, cause, reply)
		}
	})
}

func TestCancelGivesTheBufferBack(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		random, stopped := rand.New(rand.NewPCG(1, 2)), errors.New("stopped")
		f.failAlways(s3test.Fault{StallBody: 20 * time.Millisecond})
		var buffers [][]byte
		for range 40 {
			ctx, cancel := context.WithTimeoutCause(f.Context(), time.Duration(random.IntN(8000))*time.Microsecond, stopped)
			request := f.request(0, 200_000)
			if _, err := f.downloader.Get(ctx, request); err != nil {
				require.ErrorIs(f, err, stopped)
			}
			cancel()
			clear(request.Into)
			buffers = append(buffers, request.Into)
		}
		f.requireRange(0, 200_000) // outlasts the stalls
		for _, buffer := range buffers {
			require.Equal(f, len(buffer), bytes.Count(buffer, []byte{0}))
		}
	})
}

func TestCloseEndsRunningAndQueuedDownloads(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		f.configure(func(o *s3uring.Options) { o.MaxInFlight = 2 })
		f.failAlways(s3test.Fault{Stall: time.Hour})
		results := make(chan error, 5)
		for range cap(results) {
			f.downloader.Start(f.Context(), f.request(0, 10), func(_ s3uring.Result, err error) { results <- err })
		}
		require.Eventually(f, func() bool { return f.server.Counts().Gets == 2 }, time.Minute, time.Millisecond)
		require.NoError(f, f.downloader.Close())
		require.Len(f, results, cap(results))
		for range cap(results) {
			require.ErrorIs(f, <-results, s3uring.ErrClosed)
		}
		_, err := f.get(f.request(0, 1))
		require.ErrorIs(f, err, s3uring.ErrClosed)
	})
}

func TestManyDownloadsUnderFaults(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		f.configure(func(o *s3uring.Options) { o.MaxInFlight = 64 })
		faults := map[int64]s3test.Fault{0: {Status: 503}, 5: {CutBody: true}, 9: {Reset: true}, 14: {Chunked: true}}
		var seen atomic.Int64
		f.server.SetFaults(func(s3test.Request) s3test.Fault { return faults[seen.Add(1)%31] })
		random := rand.New(rand.NewPCG(3, 4))
		var pending sync.WaitGroup
		for range 500 {
			offset, length := random.IntN(900_000), 1+random.IntN(100_000)
			pending.Add(1)
			f.downloader.Start(f.Context(), f.request(offset, length), func(result s3uring.Result, err error) {
				defer pending.Done()
				assert.NoError(f, err)
				assert.True(f, bytes.Equal(f.data[offset:offset+length], result.Data))
			})
			f.downloader.Poll()
		}
		pending.Wait()
	})
}

func TestExpiredCredentialsAreRefreshed(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		var fetched atomic.Int32
		f.bucket.Credentials = aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			fetched.Add(1)
			return aws.Credentials{AccessKeyID: s3test.AccessKey, SecretAccessKey: s3test.SecretKey, SessionToken: "a/b+c="}, nil
		}))
		f.failFirst(s3test.Fault{Status: 400, Code: "ExpiredToken"})
		f.requireRange(0, 10)
		require.EqualValues(f, 2, fetched.Load())
	})
}

func TestUnknownModeIsRefused(t *testing.T) {
	_, err := s3uring.New(s3uring.Options{Mode: "epoll"})
	require.ErrorContains(t, err, `unknown I/O mode "epoll"`)
}

func TestRecordsThatFollowTheHandshakeAreKept(t *testing.T) {
	eachMode(t, func(f *fixture) {
		f.data = []byte("hello")
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(f.data) }))
		// The ticket comes with the server's Finished, and is more than crypto/tls reads ahead.
		server.TLS = &tls.Config{WrapSession: func(tls.ConnectionState, *tls.SessionState) ([]byte, error) {
			return make([]byte, 30_000), nil
		}}
		server.StartTLS()
		defer server.Close()
		f.configure(func(o *s3uring.Options) { o.TLS = server.Client().Transport.(*http.Transport).TLSClientConfig })
		f.bucket = &s3uring.Bucket{Name: "lake", URL: server.URL}
		require.Equal(f, 1, f.requireRange(0, 5).Requests)
	})
}

// The kernel ties an operation to the thread that submitted it.
func TestDownloadOutlivesTheThreadThatStartedIt(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		f.requireRange(0, 1)
		f.failAlways(s3test.Fault{Stall: 30 * time.Millisecond})
		request, ended := f.request(0, 100_000), make(chan error, 1)
		go func() {
			runtime.LockOSThread() // so the thread ends with this goroutine
			f.downloader.Start(f.Context(), request, func(_ s3uring.Result, err error) { ended <- err })
		}()
		require.NoError(f, <-ended)
		require.True(f, bytes.Equal(f.data[:100_000], request.Into))
	})
}
