package ledger

// Drift counts the latest answers in a row that showed each sign of a site that has moved away from its profile. Such
// jobs are still done, so nothing else would tell of it until they no longer are.
type Drift struct {
	Proof   int    `json:"proof,omitempty"`    // the profile has a stream, and it could not be read
	Typing  int    `json:"typing,omitempty"`   // the prompt was not typed in the profile's way
	TypedBy string `json:"typed_by,omitempty"` // but in this one
}

// Signs are what one answer showed.
type Signs struct {
	// Witnessed means that the worker that stores the answer also typed its prompt, and so could have heard its stream.
	Witnessed bool
	NoStream  bool   // the profile has a stream, and the answer had to be proved otherwise
	TypedBy   string // the way of typing, if it was not the profile's
}

// note takes in an answer. One that a successor collected can show drift, but cannot show its end.
func (d *Drift) note(signs Signs) {
	switch {
	case signs.NoStream:
		d.Proof++
	case signs.Witnessed:
		d.Proof = 0
	}
	switch {
	case signs.TypedBy != "":
		d.Typing, d.TypedBy = d.Typing+1, signs.TypedBy
	case signs.Witnessed:
		d.Typing, d.TypedBy = 0, ""
	}
}
