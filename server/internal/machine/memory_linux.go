package machine

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func memoryBytes() int64 {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return 0
	}
	return cgroupLimit(os.DirFS("/"), int64(info.Totalram)*int64(info.Unit))
}

// cgroupLimit returns the least of bytes and the limits of this process's
// control group and those above it, in either version of the hierarchy.
func cgroupLimit(root fs.FS, bytes int64) int64 {
	memberships, err := fs.ReadFile(root, "proc/self/cgroup")
	if err != nil {
		return bytes
	}
	for line := range strings.Lines(string(memberships)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) != 3 || parts[1] != "" && parts[1] != "memory" {
			continue
		}
		mount, file := "sys/fs/cgroup", "memory.max"
		if parts[1] == "memory" {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		}
		for group := path.Clean("/" + parts[2]); ; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join(mount, group, file)) // no file, no limit
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && limit > 0 {
				bytes = min(bytes, limit)
			}
			if group == "/" {
				break
			}
		}
	}
	return bytes
}
