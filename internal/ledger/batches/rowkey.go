package batches

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
)

// RowKeys returns a function that gives the keys of a batch's rows, when called for each in order. A row is known
// by its id or, without one, by its prompt, its variant and how many equal rows come before it.
func RowKeys(batch string) func(id, prompt, variant string) (key string, repeatedID bool) {
	scope, seen := "batch/"+url.PathEscape(batch), map[string]int{}
	return func(id, prompt, variant string) (string, bool) {
		key := scope + "/id/" + id
		if id == "" {
			key = scope + "/text/" + ledger.Digest([]byte(prompt + "\x00" + variant))[:32]
		}
		if seen[key]++; id == "" {
			return key + "/" + strconv.Itoa(seen[key]), false
		}
		return key, seen[key] > 1
	}
}

// A row keeps its key when it is edited under an id, or withdrawn and put back, and then needs another job.
// Each of its jobs is a version of the row, with a key of its own.
type version struct {
	ledger.KeyUse
	key    string // under which the batch lists it
	hashed bool   // its job has been pruned or forgotten

	place int64 // in the batch's order, or 0
	input json.RawMessage
}

// versionKey is the key of a row's nth job, counted from 0. A row's own key starts with "batch/".
func versionKey(key string, n int) string {
	if n == 0 {
		return key
	}
	return "batch." + strconv.Itoa(n+1) + strings.TrimPrefix(key, "batch")
}

// readVersions reads the versions of each row, oldest first, in one round trip for each version of the row that has most.
func readVersions(t *ledger.Tx, rowKeys []string) ([][]*version, error) {
	versions, open := make([][]*version, len(rowKeys)), make([]int, len(rowKeys))
	for i := range open {
		open[i] = i
	}
	for n := 0; len(open) > 0; n++ {
		fields := make([]string, 0, 2*len(open))
		for _, i := range open {
			key := versionKey(rowKeys[i], n)
			fields = append(fields, key, ledger.HashedKey(key))
		}
		if err := t.ReadFields(keys.JobKeys, fields); err != nil {
			return nil, err
		}
		var more []int
		for at, i := range open {
			v := &version{key: fields[2*at]}
			if t.Fields[keys.JobKeys][v.key] == "" {
				v.key, v.hashed = fields[2*at+1], true
			}
			use, err := t.KeyUse(v.key)
			if err != nil {
				return nil, err
			}
			if use != nil {
				v.KeyUse = *use
				versions[i], more = append(versions[i], v), append(more, i)
			}
		}
		open = more
	}
	return versions, nil
}

// load reads the versions' places, and the inputs and jobs of all that may need a change.
func (p *placer) load(specs []ledger.Spec, versions [][]*version) error {
	var rowKeys, ids, aliases []string
	for i := range specs {
		for _, v := range versions[i] {
			rowKeys = append(rowKeys, v.key)
		}
		if target := specs[i].Target; target.Alias != "" {
			aliases = append(aliases, target.Alias, scopedAlias(p.run.Name, target.Alias))
		}
	}
	if err := p.t.ReadFields(keys.Aliases, aliases); err != nil || len(rowKeys) == 0 {
		return err
	}
	places, err := p.t.Ledger.Redis.ZMScore(p.t.Ctx, keys.BatchOrder(p.run.Name), rowKeys...).Result()
	if err != nil {
		return fmt.Errorf("read a batch: %w", err)
	}
	var unsettled []*version
	rowKeys = nil
	for i := range specs {
		for _, v := range versions[i] {
			if v.place, places = int64(places[0]), places[1:]; !p.settled(&specs[i], v) && !v.hashed && !v.Withdrawn {
				unsettled, rowKeys, ids = append(unsettled, v), append(rowKeys, v.key), append(ids, v.Job)
			}
		}
	}
	rows, err := p.t.Ledger.StoredRows(p.t.Ctx, p.run.Name, rowKeys)
	if err != nil {
		return err
	}
	for i, v := range unsettled {
		v.input = rows[i].Input
	}
	_, err = p.t.LoadJobs(ids)
	return err
}

// settled reports whether this very run has placed the version before, and no other row depends on it.
func (p *placer) settled(spec *ledger.Spec, v *version) bool {
	return !p.run.appends() && v.place == p.run.Next.First+spec.Row.Place && !linked(spec)
}

// chained reports whether other rows may share the row's conversation.
func chained(s *ledger.Spec) bool { return !s.Target.New || s.Target.Alias != "" }

// linked reports whether what becomes of the row depends on the rows before it.
func linked(s *ledger.Spec) bool { return chained(s) || len(s.NeedNames) > 0 }

// match returns the version that asks what the row asks, or nil if the row needs a new one. It refuses where the
// row is as it was and only the flags differ, since that would send a whole file again for a forgotten flag.
func (p *placer) match(versions []*version, use ledger.KeyUse, opener chain) (match *version, err error) {
	var refusal error
	for _, v := range versions {
		if v.Withdrawn {
			continue
		}
		difference, err := admit.Difference(p.t, v.KeyUse, use, v.hashed)
		if err != nil {
			return nil, err
		}
		job := p.job(v)
		switch edited := v.edited(use, opener); {
		case difference == "" && !edited:
			if match == nil || v.place > 0 || match.place == 0 {
				match = v
			}
		case difference != "" && (p.run.appends() || !edited && (job == nil || job.Sent())):
			refusal = ledger.Refuse("the row is job %s, which has a different %s; to send it again, use a new batch", v.Job, difference)
		}
	}
	if match != nil {
		return match, nil
	}
	return nil, refusal
}

// edited reports whether the file asks something else than it did of this version.
func (v *version) edited(use ledger.KeyUse, opener chain) bool {
	if v.hashed {
		use = use.Hashed()
	}
	switch {
	case v.Prompt != use.Prompt, v.Inputs != use.Inputs, v.Variant != "" && v.Variant != use.Variant:
		return true
	case !v.SameFiles(use) && len(v.Files) == len(use.Files) && (v.hashed || slices.Equal(v.FileNames(), use.FileNames())):
		return true
	case opener.opener == "":
		return false
	case v.Opener == "": // it was not written below the row that starts its conversation
		return !opener.old && v.ConversationKey != opener.thread
	}
	return v.Opener != opener.opener
}
