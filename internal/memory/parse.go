package memory

import (
	"math"
	"strconv"
	"strings"
)

var byteUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// ParseBytes reads a size above zero, such as 512MiB, 1.5GB or 8G.
func ParseBytes(text string) (bytes int64, ok bool) {
	digits := strings.TrimRight(text, " bBkKmMgGtTiI")
	number, err := strconv.ParseFloat(digits, 64)
	size := number * byteUnits[strings.ToLower(strings.TrimSpace(text[len(digits):]))]
	return int64(size), err == nil && size >= 1 && size < math.MaxInt64/2
}
