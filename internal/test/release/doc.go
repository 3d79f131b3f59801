// Package release holds the tests of what a release promises: that it installs, that its public surface
// stays, and that it opens what earlier releases stored.
package release
