package engine

import (
	"errors"
	"os/exec"
	"strings"
)

// S3 is the modelled S3, in a process of its own.
type S3 struct {
	*child
	// Env points an engine at it, as NAME=value.
	Env []string
}

// StartS3 runs the s3model binary on a folder of buckets.
func StartS3(binary, dir string, flags ...string) (*S3, error) {
	process, err := startChild(exec.Command(binary, append([]string{"-dir", dir}, flags...)...))
	if err != nil {
		return nil, err
	}
	s3 := &S3{child: process}
	if err := process.output.Decode(&s3.Env); err != nil {
		return nil, errors.Join(err, process.Close())
	}
	return s3, nil
}

// Requests returns how many requests it has served.
func (s *S3) Requests() (int, error) {
	var reply struct{ Requests int }
	err := s.ask("counters", &reply)
	return reply.Requests, err
}

// DuckDBSettings point DuckDB at it. DuckDB takes the keys from Env.
func (s *S3) DuckDBSettings() []string {
	settings := []string{"LOAD httpfs", "SET s3_url_style = 'path'", "SET s3_use_ssl = false", "SET enable_http_metadata_cache = true"}
	for _, variable := range s.Env {
		if address, found := strings.CutPrefix(variable, "AWS_ENDPOINT_URL=http://"); found {
			settings = append(settings, "SET s3_endpoint = '"+address+"'")
		}
	}
	return settings
}
