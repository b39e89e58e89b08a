// Package lint holds tests that enforce the project's structure: which package may import which, and
// what every package and go.mod must look like.
package lint
