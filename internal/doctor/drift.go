package doctor

import (
	"fmt"

	"cbq/internal/ledger"
)

// Drift reports the signs, in a lane's latest answers, that its site has changed.
func (r *Report) Drift(drift ledger.Drift) {
	test := "cbq site test --lane " + r.lane
	if drift.Proof > 0 {
		r.Add("drift", Warn, "Run "+test+", which names the fields; cbq site learn mends them.",
			"cbq could not read the response stream of %s, and fell back to a weaker proof. The site may have changed.", latest(drift.Proof, "answer"))
	}
	if drift.Typing > 0 {
		r.Add("drift", Warn, fmt.Sprintf("Run %s. If it passes, set the composer's insert to %q (page.composers).", test, drift.TypedBy),
			"cbq typed %s by %s, since the profile's way had failed. The site's editor may have changed.", latest(drift.Typing, "prompt"), drift.TypedBy)
	}
	if drift == (ledger.Drift{}) {
		r.Add("drift", OK, "", "The latest answer needed no weaker proof, and no second way of typing.")
	}
}

func latest(n int, what string) string {
	if n == 1 {
		return "the latest " + what
	}
	return fmt.Sprintf("the latest %d %ss", n, what)
}
