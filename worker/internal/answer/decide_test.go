package answer

import (
	"iter"
	"testing"

	"cbq/tasks"
)

// everyEvidence yields each combination once.
func everyEvidence() iter.Seq[Evidence] {
	return func(yield func(Evidence) bool) {
		var e Evidence
		facts := []*bool{
			&e.App.DiesWithPage, &e.App.HidesCuts, &e.Notice, &e.Alarm, &e.StopPressed, &e.Other, &e.OffPage, &e.Pictures,
			&e.Fresh, &e.Watched, &e.Stump, &e.ErrorBefore, &e.Confirmed, &e.Unbound,
		}
		for set := range 1 << len(facts) {
			for i, fact := range facts {
				*fact = set>>i&1 == 1
			}
			for e.Stream = range TooLarge + 1 {
				for e.Record = range TooLarge + 1 {
					for e.Page = range PageError + 1 {
						for e.Blocker = range Barred + 1 {
							if !yield(e) {
								return
							}
						}
					}
				}
			}
		}
	}
}

// objection names a reason why this answer must not be stored with this proof.
func objection(e Evidence, o Outcome) string {
	for _, word := range []Word{e.Stream, e.Record} {
		if word == Cut || word == Failed || word == TooLarge {
			return "the server calls it cut, failed or too large"
		}
	}
	switch {
	case e.Record == Open || e.Record == Background || e.Record == Dropped:
		return "the record, which is the latest word, has no end of it"
	case e.Page == PageCutOff || e.Page == PageError || e.StopPressed && e.Stream != Finished:
		return "the page calls it cut or failed"
	case e.Pictures && e.Page == PageWriting:
		return "another picture may be on its way"
	case e.Unbound:
		return "its chat has no id"
	case o.Proof != tasks.ProofDOM && e.Other:
		return "the page shows another"
	case o.Proof == tasks.ProofStream && e.Stream != Finished, o.Proof == tasks.ProofRecord && e.Record != Finished:
		return "the witness whose text is taken does not call it finished"
	case o.Proof != tasks.ProofDOM:
		return ""
	case e.Page != PageFinished || o.After != Steady || e.OffPage:
		return "the page has not shown it finished for the steady window"
	case e.Alarm && e.latest() != Unreadable:
		return "it may be an error, and the server does not say that it ended properly"
	case e.Record == Unheard && (e.Stream == Open || e.Stream == Background):
		return "the stream calls it open"
	case e.Record == Unheard && e.Stream == Dropped && (e.Stump || e.App.DiesWithPage):
		return "it is the stump of a dropped stream"
	case !e.App.DiesWithPage && !e.Fresh, e.App.DiesWithPage && !e.Watched && !e.Confirmed:
		return "no news was taken for a whole answer"
	}
	return ""
}

func TestNoEvidenceStoresAnAnswerThatAWitnessDoubts(t *testing.T) {
	steps, proofs := [NoChatID + 1]int{}, map[tasks.Proof]bool{}
	for e := range everyEvidence() {
		o := Decide(e)
		steps[o.Step]++
		switch o.Step {
		case Store:
			proofs[o.Proof] = true
			if why := objection(e, o); why != "" {
				t.Fatalf("%+v is stored as %+v, though %s", e, o, why)
			}
		case LoadAfresh, Recheck:
			if e.App.DiesWithPage || e.Unbound || e.Blocker == Barred || o.Step == LoadAfresh && e.Fresh {
				t.Fatalf("%+v asks for a load that would do harm or tell nothing", e)
			}
		}
		if (o.After == Forever) != (o.Step == Wait) {
			t.Fatalf("%+v gives %+v: only a wait may last for ever", e, o)
		}
	}
	for step, count := range steps {
		if count == 0 {
			t.Errorf("no evidence leads to step %d", step)
		}
	}
	if len(proofs) != 3 {
		t.Errorf("answers were stored with the proofs %v, want all three", proofs)
	}
}

func TestDecide(t *testing.T) {
	stream, record, dom := tasks.ProofStream, tasks.ProofRecord, tasks.ProofDOM
	dies := App{DiesWithPage: true}
	for name, test := range map[string]struct {
		Evidence
		want Outcome
	}{
		"an ordinary answer":              {Evidence{Stream: Finished, Page: PageFinished}, Outcome{Store, AtOnce, stream}},
		"Stop is stuck":                   {Evidence{Stream: Finished, Page: PageWriting}, Outcome{Store, Steady, stream}},
		"the first of two pictures":       {Evidence{Stream: Finished, Page: PageWriting, Pictures: true}, Outcome{Recheck, Idle, ""}},
		"an answer about limits":          {Evidence{Stream: Finished, Page: PageFinished, Notice: true}, Outcome{Store, AtOnce, stream}},
		"a stump":                         {Evidence{Stream: Dropped, Page: PageFinished, Watched: true}, Outcome{LoadAfresh, Moment, ""}},
		"a successor's first look":        {Evidence{Page: PageFinished}, Outcome{LoadAfresh, AtOnce, ""}},
		"and its second":                  {Evidence{Record: Finished, Page: PageFinished, Fresh: true}, Outcome{Store, AtOnce, record}},
		"a stuck tab, and the record":     {Evidence{Stream: Open, Record: Finished, Page: PageFinished, Fresh: true}, Outcome{Store, AtOnce, record}},
		"a stopped answer, loaded afresh": {Evidence{Record: Cut, Page: PageFinished, Fresh: true}, Outcome{Interrupted, AtOnce, ""}},
		"research under way":              {Evidence{Stream: Background, Page: PageFinished}, Outcome{Recheck, Steady, ""}},
		"an unknown tag":                  {Evidence{Stream: Unreadable, Record: Unreadable, Page: PageFinished, Fresh: true}, Outcome{Store, Steady, dom}},
		"a report with an unknown tag":    {Evidence{Record: Unreadable, OffPage: true, Page: PageFinished, Fresh: true}, Outcome{Illegible, AtOnce, ""}},
		"the page alone, loaded afresh":   {Evidence{Page: PageFinished, Fresh: true}, Outcome{Store, Steady, dom}},
		"an error that a load cleared":    {Evidence{Record: Dropped, Fresh: true, ErrorBefore: true}, Outcome{Fail, Steady, ""}},
		"no answer":                       {Evidence{Stream: Dropped, Record: Dropped, Fresh: true}, Outcome{Missing, Idle, ""}},
		"watched where a reload kills":    {Evidence{Page: PageFinished, App: dies, Watched: true}, Outcome{Store, Steady, dom}},
		"unwatched where a reload kills":  {Evidence{Page: PageFinished, App: dies}, Outcome{Unproved, Steady, ""}},
		"a page that hides cuts":          {Evidence{Page: PageFinished, App: App{true, true}, Watched: true}, Outcome{Unproved, Steady, ""}},
		"a chat with no id":               {Evidence{Stream: Finished, Page: PageFinished, Unbound: true}, Outcome{NoChatID, StableID, ""}},
	} {
		if got := Decide(test.Evidence); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
