package main

import (
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"lakesql/storage"
)

func addStorageFlags(flags *pflag.FlagSet, tuning *storage.Tuning) {
	tuning.CacheBytes = 4 << 30
	flags.Var(sizeOrZero{(*byteSize)(&tuning.CacheBytes)}, "cache-size", "local cache of what is read from object stores; 0 turns it off")
	flags.Lookup("cache-size").DefValue = "4GiB"
	flags.StringVar(&tuning.CacheDir, "cache-dir", "", "`folder` of that cache (default: .cache in the state folder)")
	flags.Var(sizeOrZero{(*byteSize)(&tuning.MinRequestBytes)}, "min-request-size", "such as 8MiB, for fewer and so cheaper requests (default: whatever is fastest)")
	flags.IntVar(&tuning.MaxRequests, "max-requests", 256, "requests that scans keep in flight")
	flags.StringSliceVar(&tuning.Disabled, "io-disable", nil, "`techniques` to do without: hedging, overpreparation, adaptivity")
}

// sizeOrZero is a byteSize that may be 0.
type sizeOrZero struct{ *byteSize }

func (s sizeOrZero) Set(text string) error {
	if number, err := strconv.ParseFloat(strings.TrimRight(text, " bBkKmMgGtTiI"), 64); err == nil && number == 0 {
		*s.byteSize = 0
		return nil
	}
	return s.byteSize.Set(text)
}
