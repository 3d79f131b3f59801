package folder

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strings"
)

const secret = "may hold a secret"

// The names, in lower case, that are left out.
var (
	secretFiles = regexp.MustCompile(`^(\.env([._~-].*)?|\.envrc|.*\.env|\.dev\.vars|id_(rsa|dsa|ecdsa|ed25519).*|.*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars(\.json)?)|` +
		`[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials)|kubeconfig|credentials|.*(credentials|accesskeys)\.(json|toml|ya?ml|csv)|secrets?\.(json|toml|ya?ml)|token\.json|client_secret.*\.json)$`)
	// copyMarks are what file managers and people add to the name of a copy.
	copyMarks     = regexp.MustCompile(`( -)? copy( \d+)?| ?\(\d+\)|(\.(bak|backup|old|orig|local|\d+)|~)+$`)
	secretFolders = regexp.MustCompile(`^\.(env|ssh|gnupg|aws|azure|kube|docker)$`)
	housekeeping  = regexp.MustCompile(`^(\.(git|hg|svn|jj|ds_store)|thumbs\.db|~\$.*|\._.*|\..*\.swp)$`)
)

func byName(name string, isDir bool) (why string) {
	switch name = strings.ToLower(name); {
	case housekeeping.MatchString(name):
		return "a tool's own"
	case isDir && secretFolders.MatchString(name), !isDir && secretFiles.MatchString(copyMarks.ReplaceAllString(name, "")):
		return secret
	}
	return ""
}

// keySearch is how far into a file a private key is looked for.
const keySearch = 1 << 20

// privateKey needs the key's body too, so that code which only mentions such keys is kept.
var privateKey = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(?s:.{0,200}?)[A-Za-z0-9+/]{40}`)

// inspect says why a file is left out for what it holds.
func inspect(path string) (size int64, why string, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return 0, "", err
	case info.IsDir():
		return 0, "a link to a folder", nil
	case !info.Mode().IsRegular():
		return 0, "not a regular file", nil
	case info.Size() == 0:
		return 0, "empty", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, "", err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(Decoded(file), keySearch))
	if bytes.Contains(start, []byte("PRIVATE KEY")) && privateKey.Match(start) {
		why = "holds a private key"
	}
	return info.Size(), why, err
}
