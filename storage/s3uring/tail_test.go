package s3uring_test

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakesql/internal/s3test"
	"lakesql/storage/s3uring"
)

func TestTwinsOvertakeStalls(t *testing.T) {
	eachTransport(t, func(f *fixture) {
		f.configure(func(o *s3uring.Options) { o.NoHedging, o.StallTimeout = false, time.Hour })
		for range 40 {
			f.requireRange(0, 200_000)
		}
		forEver := time.Hour
		for _, faults := range [][]s3test.Fault{{{Stall: forEver}}, {{StallBody: forEver}}, {{StallBody: forEver}, {Stall: forEver}}} {
			f.failFirst(faults...)
			require.GreaterOrEqual(f, f.requireRange(7, 200_000).Twins, len(faults), "%+v", faults)
		}
		f.failFirst(s3test.Fault{Stall: forEver}, s3test.Fault{Status: 403})
		result, err := f.get(s3uring.Request{Bucket: f.bucket, Key: "object"})
		require.NoError(f, err, "a twin's failure decides nothing")
		require.True(f, string(f.data) == string(result.Data))
	})
}

func (f *fixture) getMany(count int) (requests int) {
	var total atomic.Int64
	var pending sync.WaitGroup
	pending.Add(count)
	for range count {
		f.downloader.Start(f.Context(), f.request(0, 10), func(result s3uring.Result, err error) {
			defer pending.Done()
			assert.NoError(f, err)
			total.Add(int64(result.Requests))
		})
	}
	pending.Wait()
	return int(total.Load())
}

func (f *fixture) startServer(options s3test.Options) {
	options.CheckSignatures = true
	f.server = s3test.New(f.T, options, "lake")
	f.bucket, f.data = f.bucketAs("lake", s3test.AccessKey, s3test.SecretKey), f.write("object", 1000)
}

func TestTwinsStayWithinTheirBudget(t *testing.T) {
	eachMode(t, func(f *fixture) {
		f.startServer(s3test.Options{})
		f.configure(func(o *s3uring.Options) { o.NoHedging = false })
		for range 32 {
			f.requireRange(0, 10)
		}
		f.failAlways(s3test.Fault{Stall: 150 * time.Millisecond})
		require.LessOrEqual(f, f.getMany(300), 300+8+(32+300)*6/100)
	})
}

func TestThrottlingLowersConcurrency(t *testing.T) {
	eachMode(t, func(f *fixture) {
		f.startServer(s3test.Options{})
		f.configure(func(o *s3uring.Options) { o.MaxInFlight, o.MaxAttempts, o.Backoff = 64, 1000, time.Millisecond })
		f.failFirst(slices.Repeat([]s3test.Fault{{Status: 503}}, 600)...)
		f.getMany(20)
		// The store has recovered, but the limit climbs back only with its replies.
		f.failAlways(s3test.Fault{Stall: 20 * time.Millisecond})
		f.server.ResetCounts()
		f.getMany(24)
		require.Less(f, f.server.Counts().PeakInFlight, int64(12))
	})
}

func TestClockSkewIsCorrected(t *testing.T) {
	eachMode(t, func(f *fixture) {
		f.startServer(s3test.Options{ClockOffset: -3 * time.Hour})
		require.Equal(f, 2, f.requireRange(0, 10).Requests)
		require.Equal(f, 1, f.requireRange(0, 10).Requests)
	})
}

func TestHTTPSThroughAProxy(t *testing.T) {
	eachMode(t, func(f *fixture) {
		f.startServer(s3test.Options{TLS: true})
		var tunnels atomic.Int32
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			tunnels.Add(1)
			far, err := net.Dial("tcp", strings.TrimPrefix(f.server.URL, "https://"))
			near, _, hijackErr := http.NewResponseController(w).Hijack()
			if assert.NoError(f, err) && assert.NoError(f, hijackErr) && assert.Equal(f, http.MethodConnect, r.Method) {
				_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
				go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
				_, _ = io.Copy(near, far)
				_ = near.Close()
			}
		}))
		defer proxy.Close()
		f.configure(func(o *s3uring.Options) {
			o.TLS, o.Proxy = &tls.Config{RootCAs: f.server.RootCAs()}, func(*url.URL) (*url.URL, error) { return url.Parse(proxy.URL) }
		})
		f.requireRange(0, 1000)
		f.requireRange(5, 5)
		require.EqualValues(f, 1, tunnels.Load())
	})
}

// flipper changes one bit of what a server sends, once.
type flipper struct {
	net.Listener
	after *atomic.Int64
}

type flippingConn struct {
	net.Conn
	after *atomic.Int64
}

func (l flipper) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return flippingConn{conn, l.after}, err
}

func (c flippingConn) Write(data []byte) (int, error) {
	if left := c.after.Add(-int64(len(data))); left < 0 && left >= -int64(len(data)) {
		data = append([]byte(nil), data...)
		data[len(data)/2] ^= 1
	}
	return c.Conn.Write(data)
}

func TestTLSVersionsResumptionAndTampering(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		eachMode(t, func(f *fixture) {
			f.data = []byte(strings.Repeat("0123456\x00\x00", 100_000))
			var resumed atomic.Bool
			var after atomic.Int64
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				resumed.Store(r.TLS.DidResume)
				w.Header().Set("ETag", `"v1"`)
				http.ServeContent(w, r, "", time.Time{}, strings.NewReader(string(f.data)))
			}))
			after.Store(500_000)
			server.TLS, server.Listener = &tls.Config{MaxVersion: version}, flipper{server.Listener, &after}
			server.StartTLS()
			defer server.Close()
			f.configure(func(o *s3uring.Options) { o.TLS = server.Client().Transport.(*http.Transport).TLSClientConfig })
			f.bucket = &s3uring.Bucket{Name: "lake", URL: server.URL}
			require.Equal(f, 2, f.requireRange(0, len(f.data)).Requests, "the changed record is refused, and the body resumes")
			require.True(f, resumed.Load())
		})
	}
}
