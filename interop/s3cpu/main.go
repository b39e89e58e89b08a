//go:build unix

// Command s3cpu downloads ranges of one object, and prints the CPU seconds that each GiB took, for `make bench`.
//
// Every client does the same: 8 MiB requests, 32 at a time, on warm connections,
// into buffers that exist already. The AWS_* variables say where the store is.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/manager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"lakesql/storage/s3uring"
)

const (
	requestBytes = 8 << 20
	inFlight     = 32
)

var (
	client = flag.String("client", "uring", "uring, portable, or the AWS SDK's manager or getobject")
	bucket = flag.String("bucket", "", "the object's bucket")
	key    = flag.String("key", "", "an object of at least 8 MiB")
	rounds = flag.Int("rounds", 8, "times that 256 MiB are downloaded")
)

type download func(ctx context.Context, into []byte) error

func main() {
	flag.Parse()
	get, err := connect(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	buffers := make([]byte, inFlight*requestBytes)
	measure(get, buffers, 1)
	fmt.Println(measure(get, buffers, *rounds).Seconds() / float64(*rounds*len(buffers)) * (1 << 30))
}

func connect(ctx context.Context) (download, error) {
	settings, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, err
	}
	switch *client {
	case "manager":
		return withManager(sdkClient(settings)), nil
	case "getobject":
		return withGetObject(sdkClient(settings)), nil
	}
	options := s3uring.Options{Mode: s3uring.Mode(*client), NoHedging: true}
	if standard, ok := settings.HTTPClient.(*awshttp.BuildableClient); ok {
		options.TLS = standard.GetTransport().TLSClientConfig
	}
	downloader, err := s3uring.New(options)
	from := &s3uring.Bucket{Name: *bucket, URL: aws.ToString(settings.BaseEndpoint) + "/" + *bucket, Credentials: settings.Credentials}
	return func(ctx context.Context, into []byte) error {
		_, err := downloader.Get(ctx, s3uring.Request{Bucket: from, Key: *key, Into: into})
		return err
	}, err
}

// sdkClient checks no checksums, and keeps a connection for each request.
func sdkClient(settings aws.Config) *s3.Client {
	return s3.NewFromConfig(settings, func(o *s3.Options) {
		o.UsePathStyle, o.ResponseChecksumValidation = true, aws.ResponseChecksumValidationWhenRequired
		standard, ok := o.HTTPClient.(*awshttp.BuildableClient)
		if !ok {
			standard = awshttp.NewBuildableClient()
		}
		o.HTTPClient = standard.WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = inFlight })
	})
}

func rangeOf(into []byte) *s3.GetObjectInput {
	return &s3.GetObjectInput{Bucket: bucket, Key: key, Range: aws.String(fmt.Sprint("bytes=0-", len(into)-1))}
}

// withManager is the SDK's own way to download into a buffer.
//
//nolint:staticcheck // Its successor does the same copying.
func withManager(store *s3.Client) download {
	downloader := manager.NewDownloader(store)
	return func(ctx context.Context, into []byte) error {
		_, err := downloader.Download(ctx, manager.NewWriteAtBuffer(into), rangeOf(into))
		return err
	}
}

// withGetObject is the SDK at its cheapest: the body is read straight into the buffer.
func withGetObject(store *s3.Client) download {
	return func(ctx context.Context, into []byte) error {
		object, err := store.GetObject(ctx, rangeOf(into))
		if err != nil {
			return err
		}
		defer object.Body.Close()
		_, err = io.ReadFull(object.Body, into)
		return err
	}
}

func measure(get download, buffers []byte, rounds int) time.Duration {
	before := cpuTime()
	downloads, ctx := errgroup.WithContext(context.Background())
	for i := range inFlight {
		downloads.Go(func() (err error) {
			for round := 0; round < rounds && err == nil; round++ {
				err = get(ctx, buffers[i*requestBytes:][:requestBytes])
			}
			return err
		})
	}
	if err := downloads.Wait(); err != nil {
		log.Fatal(err)
	}
	return cpuTime() - before
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
