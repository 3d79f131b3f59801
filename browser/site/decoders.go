package site

import "cbq/browser/internal/stream"

// Decoders returns the formats that stream.decoder can name.
func Decoders() map[string]stream.Format { return decoders }
