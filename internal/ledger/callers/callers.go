// Package callers is what the servers keep about their callers: retries, uploads and an agent's calls. It changes no job.
package callers

import "cbq/internal/ledger"

// Store keeps those things in a ledger.
type Store struct{ *ledger.Ledger }

// Of returns a ledger's store.
func Of(l *ledger.Ledger) Store { return Store{l} }
