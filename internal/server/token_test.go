package server

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestPassHoldsForItsTokenPurposeAndTime(t *testing.T) {
	s := &server{token: "the token"}
	later := time.Now().Add(time.Hour).Unix()
	_, proof, _ := strings.Cut(pass(s.token, "link", 1), ".")
	for given, want := range map[string]bool{
		pass(s.token, "link", later): true, pass(s.token, "link", 1): false, pass(s.token, "session", later): false,
		pass("another", "link", later): false, fmt.Sprint(later, ".", proof): false, "": false,
	} {
		if s.honours(given, "link") != want {
			t.Errorf("%q: want %v", given, want)
		}
	}
}
