// Package sqllogictest holds the project's SQL tests: the text files under testdata, and the Go test
// that plays each of them over the wire, against an embedded server in several configurations or
// against a real MySQL. It exports nothing. docs/testing.md describes the format and the flags.
package sqllogictest
