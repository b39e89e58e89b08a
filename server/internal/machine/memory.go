// Package machine finds how much memory this process may use.
package machine

// assumedBytes stands in where the system can't be asked.
const assumedBytes = 4 << 30

// MemoryBytes returns the machine's memory, or its container's limit where that is less.
func MemoryBytes() int64 {
	if bytes := memoryBytes(); bytes > 0 {
		return bytes
	}
	return assumedBytes
}
