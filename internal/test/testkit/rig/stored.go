package rig

import (
	"encoding/json"
	"strings"

	"cbq/internal/ledger/packed"
)

// EditRecord changes the JSON of a record in Redis, behind the ledger's back.
func (r *Rig) EditRecord(key string, edit func(plain string) string) {
	r.T.Helper()
	rdb := r.Redis.Client()
	stored, err := rdb.Get(r.Ctx, key).Result()
	r.Must(err)
	var plain json.RawMessage
	record := strings.TrimLeft(stored, "0123456789")
	r.Must(packed.Decode(record, &plain))
	if edited := edit(string(plain)); edited != string(plain) {
		r.Must(rdb.Set(r.Ctx, key, strings.TrimSuffix(stored, record)+edited, 0).Err())
	}
}
