// Package crashpoint names the places where a test build of cbq can be made to die or freeze. Without the
// build tag "crashpoints" all of it compiles to nothing.
package crashpoint
