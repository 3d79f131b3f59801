package notify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"cbq/internal/child"
)

// Receiver is somewhere to deliver notices.
type Receiver struct {
	// Name is fit for a log: of a URL it has only the host, and a few digits that tell it from others there.
	Name string

	id      string // the same in every worker that has this receiver
	deliver func(context.Context, Notice) error
}

func idOf(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\n"))))[:32]
}

// markup keeps a text from being read as a tag, a link or a mention, by Slack or a Linux desktop.
var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (n Notice) encode() []byte {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(struct { // it has nothing that JSON cannot hold
		Notice
		Text string `json:"text"` // what Slack shows
	}{n, n.Title + ": " + markup.Replace(n.Message)})
	return body.Bytes()
}

// URL returns a receiver that posts JSON. Whoever knows such an address can post to it, so no error quotes it.
func URL(address string) (Receiver, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return Receiver{}, errors.New("it is not an http or https URL")
	}
	id := idOf("url", address)
	return Receiver{fmt.Sprintf("%s://%s/…%.4s", u.Scheme, u.Host, id), id, func(ctx context.Context, n Notice) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(n.encode()))
		if err != nil {
			return errors.Unwrap(err)
		}
		request.Header.Set("Content-Type", "application/json")
		// With these ntfy shows the message in place of the whole body.
		request.Header.Set("X-Template", "yes")
		request.Header.Set("X-Title", n.Title)
		request.Header.Set("X-Message", "{{.message}}")
		response, err := client.Do(request)
		if err != nil {
			return errors.Unwrap(err) // a url.Error
		}
		defer response.Body.Close()
		if code := response.StatusCode; code/100 != 2 {
			return fmt.Errorf("it answered %d %s", code, http.StatusText(code))
		}
		return nil
	}}, nil
}

// client follows no redirect: most would turn the POST into a GET, which succeeds and tells nobody.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Command returns a receiver that runs a program, with no shell and no argument. The notice is on its
// standard input as JSON.
func Command(program string) (Receiver, error) {
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return Receiver{}, errors.New("there is none of that name that can be run") // a whole command line may have a secret
	}
	return Receiver{path, idOf("command", path), func(ctx context.Context, n Notice) error { return run(ctx, exec.Command(path), n) }}, nil
}

// run hands a notice to a program. What that prints is dropped, since it may quote the notice.
func run(ctx context.Context, cmd *exec.Cmd, n Notice) error {
	cmd.Env = append(os.Environ(), "CBQ_NOTICE_EVENT="+n.Event, "CBQ_NOTICE_TITLE="+n.Title, "CBQ_NOTICE_MESSAGE="+n.Message)
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(n.encode()), time.Second
	process, err := child.Start(cmd)
	if err != nil {
		return err
	}
	select {
	case <-process.Done():
		return process.Wait()
	case <-ctx.Done():
		process.Kill()
		return ctx.Err()
	}
}
