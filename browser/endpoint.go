package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"

	"cbq/tasks"
)

// errAsksFirst is what a browser answers that lets nobody in without asking its person.
var errAsksFirst = errors.New("what answers there (404 Not Found) is not a browser's debugging port, or is that of an everyday Chrome, which needs --cdp auto")

// CheckEndpoint reports what is wrong with the name of a browser.
func CheckEndpoint(endpoint string) (err error) {
	if !IsEveryday(endpoint) {
		_, err = ParseEndpoint(endpoint)
	}
	return err
}

// ParseEndpoint reads a DevTools endpoint given as host:port or as an http or ws address.
func ParseEndpoint(endpoint string) (*url.URL, error) {
	address := endpoint
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err == nil {
		u.Scheme = map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}[u.Scheme]
	}
	if err != nil || u.Scheme == "" || u.Hostname() == "" || u.Port() == "" && address != endpoint {
		return nil, fmt.Errorf("%q is not a DevTools endpoint; one looks like http://127.0.0.1:9222", endpoint)
	}
	return u, nil
}

// discover asks an endpoint for the address of its DevTools socket and for the browser's id.
func discover(ctx context.Context, endpoint string) (socket, id string, err error) {
	u, err := ParseEndpoint(endpoint)
	if err != nil {
		return "", "", err
	}
	if u.Scheme == "http" {
		// Chrome refuses a Host header that is not an IP address or localhost. Dialling finds the address
		// on which it listens.
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "80")))
		if err != nil {
			return "", "", err
		}
		u.Host = conn.RemoteAddr().String()
		_ = conn.Close()
	}
	u.Path = "/json/version"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), http.NoBody)
	if err != nil {
		return "", "", err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotFound {
		return "", "", errAsksFirst
	}
	var version struct{ WebSocketDebuggerURL string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&version) // the next check covers it
	told, err := url.Parse(version.WebSocketDebuggerURL)
	if err != nil || told.Path == "" {
		return "", "", fmt.Errorf("what answers there (%s) is not a browser's debugging port", response.Status)
	}
	u.Scheme, u.Path = strings.Replace(u.Scheme, "http", "ws", 1), told.Path
	return u.String(), path.Base(told.Path), nil
}

func unreachable(endpoint string, err error) *Trouble {
	// The whole of a network error has the local port in it, and would differ at every attempt.
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return troublef(tasks.CodeBrowserUnreachable, "No browser answers at %s (%v). Start one with a debugging port; the job then goes on by itself.", endpoint, err)
}

// Ping checks that a browser answers at a DevTools endpoint, without attaching to it. An everyday browser answers once
// the person has allowed the process's connection, which this asks for unless they have refused.
func Ping(ctx context.Context, endpoint string) error {
	ctx, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	if IsEveryday(endpoint) {
		_, _, err := everydayRoot(ctx, endpoint, false)
		return err
	}
	if _, _, err := discover(ctx, endpoint); err != nil {
		return unreachable(endpoint, err)
	}
	return nil
}
