package lake

// Observer is a Table that is told of each scan of it, as that ends.
type Observer interface{ Scanned(Scanned) }

// Scanned is what one scan asked for, and what that cost.
type Scanned struct {
	// Filter is nil if statistics could decide no condition of the scan.
	Filter Predicate
	// Rows were decoded. Bytes came from storage or from the cache.
	Rows, Bytes int64
}
