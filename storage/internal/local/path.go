package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const maxLinkHops = 64

// Path returns the file that a plain path or a file: URL names.
func Path(url string) (string, error) {
	const scheme = "file:"
	if len(url) < len(scheme) || !strings.EqualFold(url[:len(scheme)], scheme) {
		return filepath.Clean(url), nil
	}
	path := url[len(scheme):]
	if rest, ok := strings.CutPrefix(path, "//"); ok {
		path = strings.TrimPrefix(rest, "localhost")
		if !strings.HasPrefix(path, "/") && filepath.VolumeName(path) == "" {
			return "", fmt.Errorf("%s: a file URL needs an absolute path and no host, as in file:///data/x", url)
		}
	}
	if len(path) > 1 && filepath.VolumeName(path[1:]) != "" {
		path = path[1:] // /C:/data
	}
	return filepath.Clean(path), nil
}

// Guard allows or refuses an absolute path that has no symbolic links.
type Guard func(resolvedPath string) error

type guardKey struct{}

// WithGuard returns a context whose reads and listings ask guard first.
func WithGuard(ctx context.Context, guard Guard) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

// permittedPath returns the path to open for url, if the guard allows it.
func permittedPath(ctx context.Context, url string) (string, error) {
	path, err := Path(url)
	if err != nil {
		return "", err
	}
	return permit(ctx, path)
}

func permit(ctx context.Context, path string) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	guard, _ := ctx.Value(guardKey{}).(Guard)
	if guard == nil {
		return path, nil
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", describe(path, err)
	}
	hops := maxLinkHops
	resolved := resolve(absolute, &hops)
	if err := guard(resolved); err != nil {
		return "", err
	}
	if hops < 0 {
		return "", fmt.Errorf("%s: too many levels of symbolic links", path)
	}
	return resolved, nil
}

// resolve follows links, dangling ones too, so that a missing file gets the
// verdict that it would get if it existed. It leaves hops negative if it gives up.
func resolve(path string, hops *int) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = resolve(parent, hops)
	path = filepath.Join(parent, filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if *hops--; *hops < 0 {
		return path
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(parent, target)
	}
	return resolve(filepath.Clean(target), hops)
}
