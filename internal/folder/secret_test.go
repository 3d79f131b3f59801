package folder

import (
	"strings"
	"testing"
)

func TestCopiesOfSecretsAreSecrets(t *testing.T) {
	for want, names := range map[string]string{
		secret: ".env copy|.env (1)|.env.local|prod.env.bak|app.env.local|.dev.vars|bob_accessKeys.csv|credentials - Copy.json|token.json|" +
			"application_default_credentials.json|secrets.json.bak|kubeconfig|prod.tfvars.json|terraform.tfstate.1700000000.backup|a.pem.old",
		"": "credentials.go|token.go|environment.md|notes copy.txt|cbq.1|keys (1).md",
	} {
		for name := range strings.SplitSeq(names, "|") {
			if got := byName(name, false); got != want {
				t.Errorf("%s: %q", name, got)
			}
		}
	}
}
