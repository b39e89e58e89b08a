package storage_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakesql/internal/s3test"
	"lakesql/storage"
)

func TestRegionRedirectsAreFollowed(t *testing.T) {
	for region, options := range map[string]s3test.Options{
		"":          {Region: "eu-north-1"},
		"us-west-2": {Region: "eu-north-1", RedirectRegion: true},
	} {
		eachS3(t, options, func(f fixture) {
			object := f.put("x", []byte("x"))
			f.Setenv("AWS_REGION", region)
			for _, first := range []func(*storage.Client) error{
				func(c *storage.Client) error { _, err := c.Stat(f.Context(), object.URL); return err },
				func(c *storage.Client) error { _, err := c.ReadAll(f.Context(), object.URL); return err },
				func(c *storage.Client) error { _, err := c.ReadRange(f.Context(), object, 0, 1); return err },
				func(c *storage.Client) error { return firstError(c.List(f.Context(), f.root)) },
				func(c *storage.Client) error { return c.Put(f.Context(), f.root+"y", nil) },
			} {
				client := newClient(f.T, storage.Options{})
				require.NoError(f, first(client))
				f.server.ResetCounts()
				require.NoError(f, first(client))
				require.EqualValues(f, 1, f.server.Counts().Requests(), "the region is remembered")
			}
		})
	}
}

func TestEveryCallSurvivesSkewAndExpiry(t *testing.T) {
	eachS3(t, s3test.Options{ClockOffset: time.Hour}, func(f fixture) {
		require.NoError(f, os.WriteFile(filepath.Join(f.server.Dir, "lake", "x"), nil, 0o666))
		var fetched, stale atomic.Int32
		f.SetCredentials(f.root, storage.S3Config{Credentials: func(context.Context) (storage.Credentials, error) {
			return storage.Credentials{AccessKeyID: s3test.AccessKey, SecretAccessKey: s3test.SecretKey, SessionToken: fmt.Sprint(fetched.Add(1))}, nil
		}})
		f.server.SetFaults(func(r s3test.Request) s3test.Fault {
			if r.Header.Get("X-Amz-Security-Token") == fmt.Sprint(stale.Load()) {
				return s3test.Fault{Status: 400, Code: "ExpiredToken"}
			}
			return s3test.Fault{}
		})
		for range 2 {
			stale.Store(fetched.Load())
			_, err := f.Stat(f.Context(), f.root+"x")
			require.NoError(f, err)
			stale.Store(fetched.Load())
			require.NoError(f, firstError(f.List(f.Context(), f.root)))
			stale.Store(fetched.Load())
			require.NoError(f, f.Put(f.Context(), f.root+"x", []byte("x")))
		}
	})
}

func TestStalledListingGetsATwin(t *testing.T) {
	server := s3test.New(t, s3test.Options{}, "lake")
	server.Setenv(t)
	client, err := storage.New(storage.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, client.Close()) }()
	failOnce(server, s3test.Fault{Stall: time.Hour})
	require.NoError(t, firstError(client.List(t.Context(), "s3://lake/")))
}

func TestSpeculation(t *testing.T) {
	eachS3(t, s3test.Options{}, func(f fixture) {
		list := func() (names []string, confirmed bool) {
			var told atomic.Bool
			speculation := storage.NewSpeculation(func() { told.Store(true) })
			ctx, cancel := context.WithCancel(storage.WithSpeculation(f.Context(), speculation))
			names = f.names(f.Glob(ctx, f.root+"*"))
			cancel()
			confirmed = speculation.Confirm()
			require.Equal(f, !confirmed, told.Load())
			return names, confirmed
		}
		f.put("a", []byte("1"))
		for _, change := range []func(){func() { f.put("b", nil) }, func() { f.put("a", []byte("2")) }, func() {
			f.server.SetFaults(func(s3test.Request) s3test.Fault { return s3test.Fault{Status: 403, Code: "AccessDenied"} })
		}} {
			before, confirmed := list()
			require.True(f, confirmed)
			change()
			after, confirmed := list()
			require.Equal(f, before, after)
			require.False(f, confirmed)
		}
	})
}

func TestCachedScanSendsNoRequest(t *testing.T) {
	eachS3(t, s3test.Options{}, func(f fixture) {
		data, dir := randomBytes(3<<20), f.TempDir()
		object := f.put("x", data)
		for run := range 2 {
			client := newClient(f.T, storage.Options{Tuning: storage.Tuning{CacheBytes: 8 << 20, CacheDir: dir}})
			var usage storage.Usage
			stream := client.NewStream(storage.WithUsage(f.Context(), &usage), storage.StreamOptions{Prepare: blocksOf(object, 3, nil)})
			for range 3 {
				block, err := stream.Next(f.Context())
				require.NoError(f, err)
				require.NoError(f, checkBlock(block, data))
			}
			stream.Close()
			require.NoError(f, client.Close())
			require.EqualValues(f, (1-run)*len(data), usage.BytesRead.Load())
			require.EqualValues(f, (2+run)*len(data), usage.BytesCached.Load())
		}
	})
}

// guardedStore serves one object to requests that pass, and tokens to anybody.
func guardedStore(t *testing.T, passes func(*http.Request) bool) (url string, tokens *atomic.Int32) {
	tokens = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			tokens.Add(1)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token": "granted", "token_type": "Bearer", "expires_in": 86400, "expires_on": "%d"}`, time.Now().Unix()+86400)
		case !passes(r):
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodGet:
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader("hello"))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, tokens
}

func hasToken(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer granted" }

func requireAccess(t *testing.T, root string) {
	f := fixture{T: t, Client: newClient(t, storage.Options{}), root: root}
	f.requireContent("x", []byte("hello"))
	require.NoError(t, f.Put(t.Context(), root+"x", nil))
}

func TestGoogleServiceAccount(t *testing.T) {
	url, tokens := guardedStore(t, hasToken)
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	account, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "test@example.com", "token_uri": url + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "account.json")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", path)
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	t.Setenv("LAKESQL_GCS_ENDPOINT", url)
	_, err = newClient(t, storage.Options{}).ReadAll(t.Context(), "gs://lake/x")
	require.ErrorContains(t, err, "gs://lake/x: no Google Cloud credentials")

	require.NoError(t, os.WriteFile(path, account, 0o600))
	requireAccess(t, "gs://lake/")
	require.EqualValues(t, 1, tokens.Load())
}

func TestAzureCredentials(t *testing.T) {
	for _, name := range []string{"KEY", "ACCOUNT_KEY", "SAS_TOKEN"} {
		t.Setenv("AZURE_STORAGE_"+name, "")
	}
	url, tokens := guardedStore(t, hasToken)
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
	t.Setenv("IDENTITY_ENDPOINT", url+"/token")
	t.Setenv("IDENTITY_HEADER", "test")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=ours;BlobEndpoint="+url)
	requireAccess(t, "abfss://lake@ours.dfs.core.windows.net/")
	require.LessOrEqual(t, tokens.Load(), int32(1))

	url, _ = guardedStore(t, func(r *http.Request) bool { return r.URL.Query().Get("sig") == "a+b" })
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=ours;SharedAccessSignature=sv=1&sig=a%2Bb;BlobEndpoint="+url)
	requireAccess(t, "az://lake/")
}
