package site

import "net/url"

// tabChatRoutes say where the app has chats without an address.
type tabChatRoutes struct {
	StartTemporary  string  `json:"start_temporary"`
	Temporary       pattern `json:"temporary"`
	AddressOptional bool    `json:"address_optional"`
}

// HasAddresses reports whether the app gives any conversation an address.
func (p *Profile) HasAddresses() bool { return p.Routes.Conversation.re != nil || p.Routes.Open != "" }

// TemporaryAddress is where to start a temporary chat, or "" if the app has none.
func (p *Profile) TemporaryAddress() string {
	u, err := p.base.Parse(p.Routes.StartTemporary)
	if p.Routes.StartTemporary == "" || err != nil {
		return ""
	}
	return u.String()
}

// Temporary reports whether an address is that of a temporary chat, new or begun.
func (p *Profile) Temporary(address string) bool {
	u, err := url.Parse(address)
	return err == nil && originOf(u) == p.Page.Origin && p.Routes.Temporary.Matches(afterOrigin(u))
}

// Unaddressed reports whether a chat at this address may never get an address of its own, and whether that is certain.
func (p *Profile) Unaddressed(address string) (may, certain bool) {
	if place := p.Route(address).Place; place != NewChat && place != Provisional {
		return false, false
	}
	certain = !p.HasAddresses() || p.Temporary(address)
	return certain || p.Routes.AddressOptional, certain
}
