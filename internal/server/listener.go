// Package server is a worker's one listener: health, metrics, asynqmon, the JSON API, OpenAI's and the dashboard.
package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/natefinch/atomic"
)

// DefaultAddress is where a worker listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:9477"

// ErrNoListener means that no worker with this data directory is listening.
var ErrNoListener = errors.New("no worker is listening")

// Listener is the content of listener.json, and the reply of /healthz.
type Listener struct {
	URL string `json:"url"`
	PID int    `json:"pid"`
}

func listenerFile(dataDir string) string { return filepath.Join(dataDir, "listener.json") }

// Serve answers on socket until stop is called, and names it in listener.json meanwhile.
func Serve(ctx context.Context, socket net.Listener, cfg Config) (self Listener, stop func(), err error) {
	address := socket.Addr().(*net.TCPAddr).AddrPort()
	self = Listener{"http://" + address.String(), os.Getpid()}
	if address.Addr().IsUnspecified() {
		self.URL = fmt.Sprintf("http://127.0.0.1:%d", address.Port())
	}
	s := &server{Config: cfg, self: self, address: address}
	if s.token, err = Token(cfg.DataDir); err == nil {
		err = self.write(cfg.DataDir)
	}
	if err != nil {
		return self, nil, errors.Join(err, socket.Close())
	}

	ctx, cancel := context.WithCancel(ctx)
	httpServer := &http.Server{
		Handler: s.handler(ctx), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
	}
	var running sync.WaitGroup
	running.Go(func() {
		if err := httpServer.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			cfg.Log.Error("the listener has stopped", "cause", err)
		}
	})
	running.Go(func() { s.advertise(ctx) })
	return self, func() {
		cancel()
		_ = httpServer.Close() // the process is ending, and every write is one step of the ledger
		running.Wait()
	}, nil
}

// advertise names this listener again whenever a later worker with the same data directory has gone, and
// removes its name when ctx ends.
func (s *server) advertise(ctx context.Context) {
	check := time.NewTicker(2 * time.Second)
	defer check.Stop()
	for {
		select {
		case <-check.C:
		case <-ctx.Done():
			if readListener(s.DataDir) == s.self {
				_ = os.Remove(listenerFile(s.DataDir)) // Find sees through a file that is left
			}
			return
		}
		if readListener(s.DataDir) == s.self {
			continue
		}
		if _, err := Find(ctx, s.DataDir); err != nil && ctx.Err() == nil {
			_ = s.self.write(s.DataDir) // the next check tries again
		}
	}
}

func (l Listener) write(dataDir string) error {
	content, _ := json.Marshal(l) // a string and a number
	return atomic.WriteFile(listenerFile(dataDir), bytes.NewReader(append(content, '\n')))
}

// readListener returns the zero value if the file is absent or unreadable.
func readListener(dataDir string) (named Listener) {
	content, _ := os.ReadFile(listenerFile(dataDir))
	_ = json.Unmarshal(content, &named)
	return named
}

// Find returns the listener that listener.json names, if that very process still answers there.
func Find(ctx context.Context, dataDir string) (Listener, error) {
	named := readListener(dataDir)
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, named.URL+"/healthz", nil)
	if err != nil {
		return Listener{}, ErrNoListener
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // never by a proxy
	if err != nil {
		return Listener{}, ErrNoListener
	}
	defer response.Body.Close()
	var answering Listener
	if json.NewDecoder(response.Body).Decode(&answering) != nil || answering != named {
		return Listener{}, ErrNoListener
	}
	return named, nil
}
