// Command s3model serves a folder of buckets as the modelled S3, for `make bench` and `make interop`.
//
// It prints its AWS_* variables as one line of JSON. Then it answers each line of its standard input
// with its counters, and it exits when that input ends, so it never outlives its parent.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"lakesql/internal/s3test"
)

func main() {
	var options s3test.Options
	flag.StringVar(&options.Dir, "dir", ".", "folder that holds the buckets")
	flag.BoolVar(&options.CheckSignatures, "check-signatures", false, "demand SigV4 and the right region")
	latency := flag.Bool("latency", true, "take 30 ms + 20 ms/MiB for each request")
	faultRate := flag.Float64("fault-rate", 0, "share of the requests that go wrong")
	onlyGets := flag.Bool("only-gets", false, "make the faults those of a long tail: a GET is throttled, cut short or stalled for 5 s")
	certificate := flag.String("tls", "", "serve HTTPS, and write the certificate to this file")
	seed := flag.Uint64("seed", 1, "seed for the faults")
	flag.Parse()
	if *latency {
		options.Latency = s3test.S3Latency
	}
	options.TLS = *certificate != ""
	if err := serve(options, *certificate, &injector{rate: *faultRate, onlyGets: *onlyGets, random: rand.New(rand.NewPCG(*seed, 0))}); err != nil {
		log.Fatal(err)
	}
}

func serve(options s3test.Options, certificate string, faults *injector) error {
	server, err := s3test.Start(options)
	if err != nil {
		return err
	}
	defer server.Close()
	server.SetFaults(faults.next)
	env := server.Env()
	if options.TLS {
		if err := os.WriteFile(certificate, server.CertificatePEM(), 0o644); err != nil {
			return err
		}
		env = append(env, "AWS_CA_BUNDLE="+certificate)
	}
	out := json.NewEncoder(os.Stdout)
	err = out.Encode(env)
	for in := bufio.NewScanner(os.Stdin); err == nil && in.Scan(); {
		err = out.Encode(map[string]int64{"requests": server.Counts().Requests(), "faults": faults.injected.Load()})
	}
	return err
}

// The 403 is there because no client retries it, so some statements fail halfway through.
var faultKinds = []s3test.Fault{
	{Status: http.StatusServiceUnavailable},
	{Status: http.StatusInternalServerError},
	{Status: http.StatusForbidden, Code: "AccessDenied"},
	{Reset: true},
	{LoseReply: true},
	{CutBody: true},
}

var tailKinds = []s3test.Fault{
	{Status: http.StatusServiceUnavailable},
	{Status: http.StatusServiceUnavailable},
	{CutBody: true},
	{CutBody: true},
	{Stall: 5 * time.Second},
	{StallBody: 5 * time.Second},
}

type injector struct {
	onlyGets bool
	rate     float64
	injected atomic.Int64

	mu     sync.Mutex
	random *rand.Rand
}

func (i *injector) next(request s3test.Request) s3test.Fault {
	i.mu.Lock()
	defer i.mu.Unlock()
	kinds := faultKinds
	if i.onlyGets {
		kinds = tailKinds
	}
	if i.random.Float64() >= i.rate || i.onlyGets && request.Operation != s3test.GetObject {
		return s3test.Fault{}
	}
	i.injected.Add(1)
	return kinds[i.random.IntN(len(kinds))]
}
