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

	"lakesql/internal/s3test"
)

func main() {
	var options s3test.Options
	flag.StringVar(&options.Dir, "dir", ".", "folder that holds the buckets")
	flag.BoolVar(&options.CheckSignatures, "check-signatures", false, "demand SigV4 and the right region")
	latency := flag.Bool("latency", true, "take 30 ms + 20 ms/MiB for each request")
	faultRate := flag.Float64("fault-rate", 0, "share of the requests that go wrong")
	seed := flag.Uint64("seed", 1, "seed for the faults")
	flag.Parse()
	if *latency {
		options.Latency = s3test.S3Latency
	}
	if err := serve(options, &injector{rate: *faultRate, random: rand.New(rand.NewPCG(*seed, 0))}); err != nil {
		log.Fatal(err)
	}
}

func serve(options s3test.Options, faults *injector) error {
	server, err := s3test.Start(options)
	if err != nil {
		return err
	}
	defer server.Close()
	server.SetFaults(faults.next)
	out := json.NewEncoder(os.Stdout)
	err = out.Encode(server.Env())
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

type injector struct {
	rate     float64
	injected atomic.Int64

	mu     sync.Mutex
	random *rand.Rand
}

func (i *injector) next(s3test.Request) s3test.Fault {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.random.Float64() >= i.rate {
		return s3test.Fault{}
	}
	i.injected.Add(1)
	return faultKinds[i.random.IntN(len(faultKinds))]
}
