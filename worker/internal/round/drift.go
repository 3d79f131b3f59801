package round

import (
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/witness"
)

// signsOfDrift says what an answer's round shows of how well the profile still fits. A stream that was heard, and
// that only broke or handed over to the record, is no such sign.
func (f *follower) signsOfDrift(s *witness.Sighting, proof tasks.Proof) ledger.Signs {
	signs := ledger.Signs{Witnessed: s.Streamed.Typed}
	if signs.Witnessed {
		signs.TypedBy = f.Tabs.Browser.FallbackTyping()
	}
	unread := signs.Witnessed && (!s.Streamed.Heard || s.Streamed.Damaged)
	signs.NoStream = f.Site.HasStream() && proof != tasks.ProofStream && (unread || proof == tasks.ProofDOM && (signs.Witnessed || f.Site.HasRecord()))
	return signs
}
