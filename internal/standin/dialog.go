package standin

// Dialog is something that stands between the user and the composer.
type Dialog string

// The dialogs. All but DialogModelLimit take the clicks meant for the page, whose composer stays enabled.
const (
	DialogSubscriptionFailure Dialog = "subscription-failure" // Close, and "Update payment"
	DialogRateLimit           Dialog = "rate-limit"           // "Too many requests", with "Got it"
	DialogLimitNotice         Dialog = "limit-notice"         // a plain role=dialog that tells of a usage limit
	DialogModelLimit          Dialog = "model-limit"          // a banner above the composer
	DialogSignIn              Dialog = "sign-in"
	DialogExpiredSession      Dialog = "expired-session"
	DialogSettings            Dialog = "settings"  // has Close
	DialogLightbox            Dialog = "lightbox"  // has Close
	DialogBeacon              Dialog = "beacon"    // only Escape closes it
	DialogUpgrade             Dialog = "upgrade"   // a payment form, with Close
	DialogUnknown             Dialog = "unknown"   // has Close
	DialogOverlay             Dialog = "overlay"   // transparent, with no role or label
	DialogChallenge           Dialog = "challenge" // a "Just a moment" page with no composer; pages reload into and out of it
)

// ShowDialog opens a dialog, in place of any other, on open pages and on later loads, until it is cleared or closed.
// It returns when the open pages show it.
func (a *App) ShowDialog(kind Dialog) {
	a.update(func() { a.dialog = kind })
	a.broadcast("dialog", kind)
}

// ClearDialog takes the dialog away, as a person who dealt with it would.
func (a *App) ClearDialog() { a.ShowDialog("") }

// setDialog is ShowDialog without the wait.
func (a *App) setDialog(kind Dialog) {
	a.update(func() { a.dialog = kind })
	a.notify("dialog", kind)
}
