//go:build !crashpoints

package crashpoint

// At marks a crash point.
func At(string) {}

// Off reports whether a safeguard is switched off.
func Off(string) bool { return false }
