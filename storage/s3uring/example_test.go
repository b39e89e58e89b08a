package s3uring_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"

	"lakesql/storage/s3uring"
)

// startStore stands in for S3.
func startStore() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"v1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("hello, object storage"))
	}))
}

func Example() {
	store := startStore()
	defer store.Close()

	downloader, err := s3uring.New(s3uring.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = downloader.Close() }()

	// For AWS, leave URL out, and take Region and Credentials from config.LoadDefaultConfig.
	bucket := &s3uring.Bucket{
		Name: "lake", URL: store.URL + "/lake",
		Credentials: credentials.NewStaticCredentialsProvider("key", "secret", ""),
	}
	result, err := downloader.Get(context.Background(), s3uring.Request{Bucket: bucket, Key: "greeting.txt"})
	fmt.Println(string(result.Data), err)
	// Output: hello, object storage <nil>
}

// Many ranges of one version go into one buffer, with no goroutine for each.
func ExampleDownloader_Start() {
	store := startStore()
	defer store.Close()
	downloader, err := s3uring.New(s3uring.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = downloader.Close() }()

	bucket := &s3uring.Bucket{Name: "lake", URL: store.URL + "/lake"}
	buffer := make([]byte, 21)
	var pending sync.WaitGroup
	for offset := 0; offset < len(buffer); offset += 7 {
		pending.Add(1)
		request := s3uring.Request{
			Bucket: bucket, Key: "greeting.txt", ETag: `"v1"`, Offset: int64(offset), Into: buffer[offset : offset+7],
		}
		downloader.Start(context.Background(), request, func(_ s3uring.Result, err error) {
			defer pending.Done()
			if err != nil {
				fmt.Println(err)
			}
		})
	}
	pending.Wait()
	fmt.Println(string(buffer))
	// Output: hello, object storage
}
