//go:build !linux && !darwin

package machine

func memoryBytes() int64 { return 0 }
