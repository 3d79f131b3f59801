package server

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"cbq/internal/server/api"
	"cbq/internal/server/dashboard"
)

const (
	shortestToken = 20
	// LinkLife is how long a sign-in link works.
	LinkLife = 10 * time.Minute
	// sessionLife is how long a browser stays signed in.
	sessionLife = 30 * 24 * time.Hour
)

// Token reads the data directory's token, making one if there is none.
func Token(dataDir string) (string, error) {
	path := filepath.Join(dataDir, "token")
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeToken(path); err == nil {
			info, err = os.Stat(path)
		}
	}
	if err != nil {
		return "", fmt.Errorf("the listener's token: %w", err)
	}
	if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		return "", fmt.Errorf("others can read or write the token in %s: delete the file to get a new one, or run chmod 600 on it", path)
	}
	content, err := os.ReadFile(path)
	token := strings.TrimSpace(string(content))
	if err == nil && len(token) < shortestToken {
		err = fmt.Errorf("the token in %s has fewer than %d characters: delete the file to get a new one", path, shortestToken)
	}
	return token, err
}

// makeToken links a whole file into place, so that workers which start together agree on one token.
func makeToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := fmt.Sprint(path, ".", os.Getpid())
	defer os.Remove(draft)
	if err := os.WriteFile(draft, []byte(rand.Text()+"\n"), 0o600); err != nil {
		return err
	}
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// SignInURL returns a link that signs a browser in. It holds a pass that expires, and not the token: links
// end up in histories and process lists.
func (l Listener) SignInURL(token string) string {
	return l.URL + "/signin?pass=" + pass(token, "link", time.Now().Add(LinkLife).Unix())
}

// pass proves, for one purpose and until a time, that its maker knew the token.
func pass(token, purpose string, expiry int64) string {
	mac := hmac.New(sha256.New, []byte(token))
	fmt.Fprintln(mac, purpose, expiry)
	return fmt.Sprint(expiry, ".", hex.EncodeToString(mac.Sum(nil)[:16]))
}

func (s *server) honours(given, purpose string) bool {
	stamp, _, _ := strings.Cut(given, ".")
	expiry, _ := strconv.ParseInt(stamp, 10, 64) // 0 has passed
	return time.Now().Unix() < expiry && same(given, pass(s.token, purpose, expiry))
}

func same(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// filePass opens one job's files to a link or an image, which can send no header. It stays the same for an hour,
// so that the page need not load its images anew.
func (s *server) filePass(job string) string {
	return pass(s.token, "files of "+job, time.Now().Truncate(time.Hour).Add(2*time.Hour).Unix())
}

// signedIn takes no cookie, because a browser sends a host's cookies to all its ports.
func (s *server) signedIn(r *http.Request) bool {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return same(token, s.token)
	}
	if s.honours(r.Header.Get("Cbq-Session"), "browser") {
		return true
	}
	given := r.URL.Query().Get("pass")
	if rest, isJob := strings.CutPrefix(r.URL.EscapedPath(), api.Root+"/jobs/"); isJob {
		job, _, isFile := strings.Cut(rest, "/files/")
		return isFile && s.honours(given, "files of "+job)
	}
	return r.URL.Path == api.Root+"/events" && s.honours(given, "browser") // an EventSource can send no header either
}

// signIn takes a link's pass, or the token from the form, and hands the page a session.
func (s *server) signIn(w http.ResponseWriter, r *http.Request) {
	if !s.honours(r.FormValue("pass"), "link") && !same(strings.TrimSpace(r.PostFormValue("token")), s.token) {
		askToSignIn(w, r)
		return
	}
	dashboard.SignIn(w, pass(s.token, "browser", time.Now().Add(sessionLife).Unix()))
}
