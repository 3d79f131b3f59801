// Package bench holds the benchmarks of docs/performance.md. Each takes a fixed number of samples of the
// built binary, so run them with -benchtime 1x. They read /proc, and so need Linux.
package bench
