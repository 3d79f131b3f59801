//go:build !crashpoints

package crashpoint

// At marks a crash point.
func At(string) {}
