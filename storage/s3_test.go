package storage_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakesql/internal/s3test"
	"lakesql/storage"
)

// everyCall returns the errors of each kind of call on url.
func everyCall(ctx context.Context, client *storage.Client, url string) []error {
	_, statErr := client.Stat(ctx, url)
	_, readErr := client.ReadAll(ctx, url)
	return []error{statErr, readErr, firstError(client.Glob(ctx, url+"*")), client.Put(ctx, url, nil), client.Delete(ctx, url)}
}

func TestS3ErrorsNameTheCause(t *testing.T) {
	gone := s3test.New(t, s3test.Options{})
	gone.Close()
	for _, c := range []struct{ variable, value, bucket, cause string }{
		{"AWS_REGION", "us-east-1", "pond", `no such bucket "pond"`},
		{"AWS_ACCESS_KEY_ID", "nobody", "lake", "the access key is wrong"},
		{"AWS_SECRET_ACCESS_KEY", "s3test-secret-typo", "lake", "the secret key is wrong"},
		{"AWS_ACCESS_KEY_ID", "", "lake", "no AWS credentials found"},
		{"LAKESQL_S3_ANONYMOUS", "true", "lake", "access denied"},
		{"AWS_REGION", "eu-west-1", "lake", "wrong region: the bucket is in us-east-1"},
		{"AWS_CA_BUNDLE", "", "lake", "bad certificate"},
		{"AWS_ENDPOINT_URL_S3", gone.URL, "lake", "cannot reach " + gone.URL},
		{"AWS_ENDPOINT_URL_S3", "127.0.0.1:9000", "lake", "must have the form"},
		{"AWS_PROFILE", "nobody", "lake", "cannot load the AWS configuration"},
		{"LAKESQL_S3_ADDRESSING", "dns", "lake", "use path or virtual"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			eachS3(t, s3test.Options{TLS: true}, func(f fixture) {
				f.Setenv(c.variable, c.value)
				for i, err := range everyCall(f.Context(), f.Client, "s3://"+c.bucket+"/key") {
					require.ErrorContains(f, err, c.cause, "call %d", i)
					require.ErrorContains(f, err, "s3://"+c.bucket+"/", "call %d", i)
					require.NotErrorIs(f, err, storage.ErrNotFound)
					require.NotContains(f, err.Error(), "s3test-secret")
				}
			})
		})
	}
}

func (f fixture) useServerAsProxy() {
	for name, value := range map[string]string{"HTTP_PROXY": f.server.URL, "HTTPS_PROXY": f.server.URL, "NO_PROXY": ""} {
		f.Setenv(name, value)
		f.Setenv(strings.ToLower(name), value)
	}
}

func TestProfile(t *testing.T) {
	eachS3(t, s3test.Options{Region: "eu-north-1"}, func(f fixture) {
		path := filepath.Join(f.TempDir(), "config")
		profile := fmt.Sprintf("[profile lake]\nregion = eu-north-1\nendpoint_url = %s\naws_access_key_id = %s\naws_secret_access_key = %s\n",
			f.server.URL, s3test.AccessKey, s3test.SecretKey)
		require.NoError(f, os.WriteFile(path, []byte(profile), 0o600))
		for _, name := range []string{"REGION", "ENDPOINT_URL", "ENDPOINT_URL_S3", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY"} {
			require.NoError(f, os.Unsetenv("AWS_"+name))
		}
		f.Setenv("AWS_CONFIG_FILE", path)
		f.Setenv("AWS_PROFILE", "lake")
		f.useServerAsProxy() // if the profile were ignored, nothing would leave loopback
		f.put("x", []byte("x"))
		f.requireContent("x", []byte("x"))
	})
}

func TestVirtualHostThroughProxy(t *testing.T) {
	eachS3(t, s3test.Options{}, func(f fixture) {
		f.useServerAsProxy()
		f.Setenv("AWS_ENDPOINT_URL_S3", "http://"+s3test.Domain)
		f.Setenv("LAKESQL_S3_ADDRESSING", "virtual")
		f.root = "s3a://lake/"
		f.put("a b/c", []byte("x"))
		f.requireContent("a b/c", []byte("x"))
		require.Equal(f, []string{"a b/c"}, f.names(f.List(f.Context(), f.root)))
		require.FileExists(f, filepath.Join(f.server.Dir, "lake", "a b", "c"))
	})
}

func TestVendedCredentials(t *testing.T) {
	eachS3(t, s3test.Options{}, func(f fixture) {
		other := s3test.New(f.T, s3test.Options{CheckSignatures: true, Region: "ap-south-1"}, "lake")
		f.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		var fetched atomic.Int32
		f.SetCredentials("s3a://lake/db/t/", storage.S3Config{
			Endpoint: other.URL, Region: "ap-south-1",
			Credentials: func(context.Context) (storage.Credentials, error) {
				life := time.Hour
				if fetched.Add(1) == 1 {
					life = -time.Second
				}
				return storage.Credentials{AccessKeyID: s3test.AccessKey, SecretAccessKey: s3test.SecretKey, Expires: time.Now().Add(life)}, nil
			},
		})
		f.put("db/t/x", []byte("x"))
		f.requireContent("db/t/x", []byte("x"))
		require.Equal(f, []string{"db/t/x"}, f.names(f.List(f.Context(), f.root+"db/t")))
		require.EqualValues(f, 2, fetched.Load())
		require.Zero(f, f.server.Counts().Requests())
		require.ErrorContains(f, f.Put(f.Context(), f.root+"db/t2/x", nil), "the secret key is wrong")
	})
}

func TestUsageCountsPagesAndBatches(t *testing.T) {
	eachS3(t, s3test.Options{PageSize: 2}, func(f fixture) {
		var usage storage.Usage
		ctx := storage.WithUsage(f.Context(), &usage)
		var urls []string
		for _, name := range []string{"p/a1", "p/a2", "p/a3/x", "p/a3/y", "p/a3/z", "p/b"} {
			urls = append(urls, f.root+name)
			require.NoError(f, f.Put(ctx, f.root+name, []byte("12345")))
		}
		require.Len(f, f.names(f.List(ctx, f.root+"p/a3")), 3)
		require.EqualValues(f, 2, usage.Lists.Load())
		require.Len(f, f.names(f.Glob(ctx, f.root+"p/a*")), 2)
		require.EqualValues(f, 4, usage.Lists.Load(), "a glob lists only its prefix, and no deeper than it must")
		_, err := f.Stat(ctx, f.root+"missing")
		require.ErrorIs(f, err, storage.ErrNotFound)
		_, err = f.ReadAll(ctx, urls[0])
		require.NoError(f, err)
		for i := range 1000 {
			urls = append(urls, fmt.Sprint(f.root, i))
		}
		require.NoError(f, f.Delete(ctx, urls...))

		require.Equal(f, []int64{1, 1, 6, 2, 5, 30}, []int64{
			usage.Gets.Load(), usage.Heads.Load(), usage.Puts.Load(), usage.Deletes.Load(), usage.BytesRead.Load(), usage.BytesWritten.Load(),
		})
		require.Equal(f, f.server.Counts().Requests(), usage.Requests())
		require.InDelta(f, 2*0.0000004+10*0.000005, usage.Cost(), 1e-12)
	})
}

// failOnce gives the fault to the first request of each kind.
func failOnce(server *s3test.Server, fault s3test.Fault) {
	var seen sync.Map
	server.SetFaults(func(r s3test.Request) s3test.Fault {
		// A second CreateMultipartUpload would leave the first open, as it does on S3.
		if _, again := seen.LoadOrStore(r.Operation, true); again || fault.LoseReply && r.Operation == s3test.CreateMultipartUpload {
			return s3test.Fault{}
		}
		return fault
	})
}

func TestWritesSurviveFaults(t *testing.T) {
	server := s3test.New(t, s3test.Options{}, "lake")
	server.Setenv(t)
	f, data := fixture{t, newClient(t, storage.Options{}), "s3://lake/", server}, randomBytes(17<<20)
	for _, fault := range []s3test.Fault{{LoseReply: true}, {Reset: true}, {Status: 503}} {
		failOnce(server, fault)
		require.NoError(t, f.PutIfAbsent(t.Context(), f.root+"v1", []byte("ours")), "%+v", fault)
		require.ErrorIs(t, f.PutIfAbsent(t.Context(), f.root+"v1", []byte("ours")), storage.ErrExists)
		w, err := f.Create(t.Context(), f.root+"big")
		require.NoError(t, err)
		_, err = w.Write(data)
		require.NoError(t, err)
		require.NoError(t, w.Commit(), "%+v", fault)
		f.requireContent("big", data)
		require.NoError(t, f.Delete(t.Context(), f.root+"v1", f.root+"big"))
		require.Empty(t, f.names(f.List(t.Context(), f.root)))
	}

	server.SetFaults(func(r s3test.Request) s3test.Fault {
		if r.Operation == s3test.UploadPart {
			return s3test.Fault{Status: 403, Code: "AccessDenied"}
		}
		return s3test.Fault{}
	})
	w, err := f.Create(t.Context(), f.root+"refused")
	require.NoError(t, err)
	_, _ = w.Write(data[:8<<20+1])
	require.ErrorContains(t, w.Commit(), "s3://lake/refused")
	require.Empty(t, f.names(f.List(t.Context(), f.root)))
	require.Zero(t, server.OpenUploads())
}
