package machine

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestCgroupLimit(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text + "\n")} }
	assert.EqualValues(t, 1000, cgroupLimit(fstest.MapFS{}, 1000))
	assert.EqualValues(t, 300, cgroupLimit(fstest.MapFS{
		"proc/self/cgroup":             file("0::/a/b"),
		"sys/fs/cgroup/a/b/memory.max": file("max"),
		"sys/fs/cgroup/a/memory.max":   file("300"),
	}, 1000), "a limit above the process's own group")
	assert.EqualValues(t, 200, cgroupLimit(fstest.MapFS{
		"proc/self/cgroup":                           file("5:cpu:/x\n4:memory:/docker/abc"),
		"sys/fs/cgroup/memory/memory.limit_in_bytes": file("200"),
	}, 1000), "version 1, with the container's group mounted as the root")
}
