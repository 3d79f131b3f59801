package browser

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"cbq/tasks"
)

type pickerRow struct {
	tasks.Option
	Door                   int
	Model, Checked, Hidden bool
}

// pickerView is the picker at one instant.
type pickerView struct {
	Openers, Doors int
	Label          string
	Open           bool
	Rows           []pickerRow
	Slider         *struct {
		Now, Last        int
		Label            string
		Hidden, Disabled bool
	}
}

// picker is one visit to the model picker.
type picker struct {
	*Tab
	view  pickerView
	rows  []pickerRow // those behind submenus too
	offer tasks.Offer
}

// work presses a part of the picker and waits for the result.
func (p *picker) work(ctx context.Context, what string, args map[string]any, done func(pickerView) bool) error {
	if err := p.effect(ctx, "workPicker", args); err != nil {
		return err
	}
	view, ok, err := readUntil(ctx, p.Tab, "picker", nil, done)
	if p.view = view; err == nil && !ok {
		err = troublef(tasks.CodeControlMissing, "The model picker did not %s as the site profile expects (page.picker).", what)
	}
	return err
}

// open opens the picker afresh and reads all of it but the slider's other steps.
func (p *picker) open(ctx context.Context) error {
	if err := p.CloseMenus(ctx); err != nil {
		return err
	}
	closed, _, err := readUntil(ctx, p.Tab, "picker", nil, func(v pickerView) bool { return v.Openers > 0 })
	if err != nil {
		return err
	}
	if err := p.work(ctx, "open", map[string]any{"part": "opener"}, func(v pickerView) bool { return v.Open }); err != nil {
		return err
	}
	p.offer, p.rows = tasks.Offer{Label: closed.Label, Models: []tasks.Option{}, Efforts: []tasks.Option{}}, p.view.Rows
	for door := range p.view.Doors {
		if err := p.enter(ctx, door); err != nil {
			return err
		}
		p.rows = append(p.rows, slices.DeleteFunc(p.view.Rows, func(row pickerRow) bool { return row.Door != door })...)
	}
	for i := range p.rows {
		row, slider := &p.rows[i], p.view.Slider
		// At a limit, the steps that the slider has lost are listed with the models.
		row.Model = row.Model && !(slider != nil && row.Disabled && p.browser.profile.NamesEffort(row.Label, slider.Disabled))
		list, selected := &p.offer.Efforts, &p.offer.Effort
		if row.Model {
			list, selected = &p.offer.Models, &p.offer.Model
		}
		// A flyout has a checked row even while its own row is not the selected one.
		if *list = append(*list, row.Option); row.Checked && (*selected == "" || p.browser.profile.SameMode(*selected, row.Label)) {
			*selected = row.Label
		}
	}
	if p.view.Slider != nil {
		p.offer.Effort = p.view.Slider.Label
	}
	return nil
}

func (p *picker) enter(ctx context.Context, door int) error {
	return p.work(ctx, "open a submenu", map[string]any{"part": "door", "door": door}, func(v pickerView) bool {
		return slices.ContainsFunc(v.Rows, func(row pickerRow) bool { return row.Door == door })
	})
}

// slide moves the slider to a step, and returns the labels of the steps that it stood on.
func (p *picker) slide(ctx context.Context, to int) ([]tasks.Option, error) {
	if p.view.Slider.Hidden {
		if err := p.work(ctx, "show its slider", map[string]any{"part": "toggle"}, func(v pickerView) bool { return v.Slider != nil && !v.Slider.Hidden }); err != nil {
			return nil, err
		}
	}
	passed := []tasks.Option{{Label: p.view.Slider.Label}}
	for p.view.Slider.Now != to {
		from := *p.view.Slider
		key := map[int]string{-1: "ArrowLeft", 1: "ArrowRight"}[cmp.Compare(to, from.Now)]
		err := p.work(ctx, "move its slider", map[string]any{"part": "slider", "key": key}, func(v pickerView) bool {
			return v.Slider != nil && v.Slider.Now != from.Now && v.Slider.Label != from.Label
		})
		if err != nil {
			return nil, err
		}
		passed = append(passed, tasks.Option{Label: p.view.Slider.Label})
	}
	return passed, nil
}

// listEfforts completes the offer. A slider names only the step that it is on, so it is moved along and back.
func (p *picker) listEfforts(ctx context.Context) (err error) {
	if p.view.Slider == nil {
		return nil
	}
	start, steps := p.view.Slider.Now, []tasks.Option{{Label: p.view.Slider.Label}}
	if !p.view.Slider.Disabled {
		if _, err := p.slide(ctx, 0); err != nil {
			return err
		}
		if steps, err = p.slide(ctx, max(p.view.Slider.Last, start)); err != nil {
			return err
		}
		_, err = p.slide(ctx, start)
	}
	p.offer.Efforts = append(steps, p.offer.Efforts...)
	return err
}

// pick selects a model or an effort, and reads the picker again from closed.
func (p *picker) pick(ctx context.Context, model bool, label string) error {
	var err error
	if at := slices.IndexFunc(p.rows, func(row pickerRow) bool { return row.Model == model && row.Label == label }); at >= 0 {
		err = p.press(ctx, p.rows[at])
	} else {
		_, err = p.slide(ctx, slices.Index(p.offer.Efforts, tasks.Option{Label: label}))
	}
	if err != nil {
		return err
	}
	return p.open(ctx)
}

func (p *picker) press(ctx context.Context, row pickerRow) error {
	var err error
	switch {
	case row.Door >= 0:
		err = p.enter(ctx, row.Door)
	case row.Hidden:
		err = p.work(ctx, "list its models", map[string]any{"part": "toggle"}, func(v pickerView) bool {
			return slices.ContainsFunc(v.Rows, func(other pickerRow) bool { return other.Label == row.Label && !other.Hidden })
		})
	}
	if err != nil {
		return err
	}
	return p.effect(ctx, "workPicker", map[string]any{"part": "row", "door": row.Door, "label": row.Label})
}

// Models opens the picker, reads what it offers, and leaves it as it was.
func (t *Tab) Models(ctx context.Context) (tasks.Offer, error) {
	p := &picker{Tab: t}
	err := p.open(ctx)
	if err == nil {
		err = p.listEfforts(ctx)
	}
	return p.offer, errors.Join(err, t.CloseMenus(ctx))
}

// SelectModel selects what a request such as "5.5 Thinking Heavy" names. With strict it takes no nearest effort.
func (t *Tab) SelectModel(ctx context.Context, request string, strict bool) (tasks.Choice, error) {
	p := &picker{Tab: t}
	choice, err := p.choose(ctx, request, strict)
	return choice, errors.Join(err, t.CloseMenus(ctx))
}

func (p *picker) choose(ctx context.Context, request string, strict bool) (tasks.Choice, error) {
	profile := p.browser.profile
	if err := p.open(ctx); err != nil {
		return tasks.Choice{}, err
	}
	model, effort := profile.SplitRequest(request, p.offer.Models)
	if model.Disabled {
		return tasks.Choice{}, limited(model)
	}
	if model.Label != "" && model.Label != p.offer.Model {
		if err := p.pick(ctx, true, model.Label); err != nil {
			return tasks.Choice{}, err
		}
	}
	want := tasks.Choice{Model: cmp.Or(model.Label, p.offer.Model), Effort: p.offer.Effort}
	if !profile.Satisfies(p.offer.Effort, effort) {
		if err := p.listEfforts(ctx); err != nil {
			return tasks.Choice{}, err
		}
		nearest, exact := profile.NearestEffort(effort, p.offer.Efforts)
		switch {
		case nearest.Label == "" || strict && !exact:
			return tasks.Choice{}, notOnOffer(request, p.offer)
		case nearest.Disabled:
			return tasks.Choice{}, limited(nearest)
		}
		want.Effort, want.FellBack = nearest.Label, !exact
		if err := p.pick(ctx, false, nearest.Label); err != nil {
			return tasks.Choice{}, err
		}
	}
	if p.offer.Model != want.Model || !profile.Satisfies(p.offer.Effort, profile.Words(want.Effort)) {
		return tasks.Choice{}, troublef(tasks.CodeModelNotSelected, "Nothing was sent: cbq chose %s %s, but the picker then showed %s %s.", want.Model, want.Effort, p.offer.Model, p.offer.Effort)
	}
	want.Label = p.offer.Label
	return want, nil
}

func notOnOffer(request string, offer tasks.Offer) error {
	list := func(options []tasks.Option) string {
		labels := make([]string, len(options))
		for i, option := range options {
			labels[i] = option.Label
		}
		return cmp.Or(strings.Join(labels, ", "), "none")
	}
	return troublef(tasks.CodeModelUnavailable, "Nothing was sent: the picker does not offer %q. Models: %s. Efforts: %s.", request, list(offer.Models), list(offer.Efforts))
}

func limited(option tasks.Option) error {
	return troublef(tasks.CodeModelLimited, "The picker shows %s as disabled, as it does when a limit is reached. Nothing was sent.", option.Label)
}
