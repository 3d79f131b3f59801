package site

import "testing"

func TestTaggedIDsLeadBackToTheirAddress(t *testing.T) {
	p, err := Load("streamlit", "http://127.0.0.1:1/")
	if err != nil {
		t.Fatal(err)
	}
	p.TagIDs()
	for own, want := range map[string]string{"7": "7@127.0.0.1-1", "0123456789abcdef": "0123456789abcdef"} {
		address := "http://127.0.0.1:1/?c=" + own
		if p.Route(address).ID != want || p.Locator().ID(address) != want || p.Address(want, "") != address {
			t.Errorf("%s has the id %q, and %s the address %s", address, p.Route(address).ID, want, p.Address(want, ""))
		}
	}
}

func TestConversationsInProjects(t *testing.T) {
	const conversation = "/c/01234567-0123-0123-0123-0123456789ab"
	if !InProject("https://chat.example/g/g-p-1-slug"+conversation) || InProject("https://chat.example"+conversation) {
		t.Error("a project is not told from none")
	}
}

func TestAddressIsSpeltAsInABrowser(t *testing.T) {
	if p, err := Load("llamacpp", "http://127.0.0.1:1"); err != nil || p.Address("", "") != "http://127.0.0.1:1/#/" {
		t.Errorf("a web URL without a path is not given one: %v", err)
	}
}

func TestAProfileNeedNotNameTheSourceOfFormulas(t *testing.T) {
	if p, err := Load("llamacpp", "http://127.0.0.1:1"); err != nil || p.Markdown.MathSource != "data-math-source" {
		t.Errorf("it has no default: %v", err)
	}
}
