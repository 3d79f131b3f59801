// Package crashpoint names the places where a test build of cbq can be made to die or freeze, and the
// safeguards that it can switch off. Without the build tag "crashpoints" all of it compiles to nothing.
package crashpoint
