// Package retriever shares requests among the event loops that drive them.
//
// A retriever with no requests sleeps and holds no thread. Filling one before
// waking the next therefore makes the number that run follow the load, and
// leaves the other cores to processing.
package retriever

// Requests is how many requests one retriever drives, as in the paper.
const Requests = 32

// Most returns how many retrievers a machine may have.
func Most(cores int) int { return min(max(cores/2, 1), 16) }

// Pick returns which of count retrievers takes the next request, given how many each has.
func Pick(count int, load func(int) int) int {
	least := 0
	for i := range count {
		if load(i) < Requests {
			return i
		} else if load(i) < load(least) {
			least = i
		}
	}
	return least
}
