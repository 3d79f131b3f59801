package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"cbq/internal/server/api"
	"cbq/internal/server/openai"
	"cbq/tasks"
)

// openAI serves OpenAI's API, for which the token is the key.
func (s *server) openAI(ctx context.Context) http.Handler {
	lane := tasks.DefaultLane
	if len(s.Lanes) > 0 && !slices.Contains(s.Lanes, lane) {
		lane = s.Lanes[0]
	}
	routes := openai.Handler(ctx, openai.Config{Client: s.Client, Lane: lane, Grace: s.HoldGrace})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.signedIn(r) {
			routes.ServeHTTP(w, r)
		} else {
			refusef(w, r, http.StatusUnauthorized, "the API key is the worker's token, which this prints: cbq env")
		}
	})
}

// refusef writes an error in the shape that the request's client knows.
func refusef(w http.ResponseWriter, r *http.Request, status int, format string, args ...any) {
	if strings.HasPrefix(r.URL.Path, openai.Root+"/") {
		openai.Refuse(w, status, fmt.Sprintf(format, args...))
	} else {
		api.Fail(w, api.Problemf(status, format, args...))
	}
}
