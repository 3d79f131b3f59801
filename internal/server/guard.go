package server

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"cbq/internal/server/api"
	"cbq/internal/server/dashboard"
	"cbq/internal/server/openai"
)

const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard refuses what another site could make a browser send, and bounds the rest.
func (s *server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", pagePolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		// A listener on the network shows these to anybody, and a scraper may know it by any name.
		public := !s.address.Addr().IsLoopback() && slices.Contains([]string{"/healthz", "/readyz", "/metrics"}, r.URL.Path)
		switch {
		case !public && !s.ownHost(r):
			refusef(w, r, http.StatusForbidden, "this listener is not called %q; if it should be, give the worker --allow-host", r.Host)
		case foreignOrigin(r):
			refusef(w, r, http.StatusForbidden, "requests from another origin are refused")
		case r.ContentLength > api.MaxBody:
			refusef(w, r, http.StatusRequestEntityTooLarge, "the body is longer than the limit of %d MiB", api.MaxBody>>20)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, api.MaxBody)
			next.ServeHTTP(w, r)
		}
	})
}

// ownHost tells our own names from one that somebody has pointed at our address. The port may be any, as
// it is through a tunnel.
func (s *server) ownHost(r *http.Request) bool {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if ip, err := netip.ParseAddr(host); err == nil {
		local := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if ip.IsLoopback() || ip == local.AddrPort().Addr().Unmap() {
			return true
		}
	}
	return host == "localhost" || slices.ContainsFunc(s.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
}

func foreignOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host
}

// private lets through only those who have the token or a session.
func (s *server) private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.signedIn(r) {
			next.ServeHTTP(w, r)
		} else {
			askToSignIn(w, r)
		}
	})
}

func askToSignIn(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="cbq"`)
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		api.Fail(w, api.Problemf(http.StatusUnauthorized, `send the token from the data directory as "Authorization: Bearer TOKEN", or run: cbq dashboard`))
		return
	}
	dashboard.AskToSignIn(w, whySignedOut(r))
}

func whySignedOut(r *http.Request) string {
	stamp, _, _ := strings.Cut(r.FormValue("pass"), ".")
	switch expiry, err := strconv.ParseInt(stamp, 10, 64); {
	case r.PostFormValue("token") != "":
		return "That is not this worker's token. Another data directory has another token."
	case err == nil && expiry <= time.Now().Unix():
		return "That link has expired."
	case stamp != "":
		return "That link was cut short, or made with another token."
	case r.URL.Query().Has("ended"):
		return "This browser's session has expired, or the worker has a new token."
	}
	return "This browser is not signed in."
}

// refusef writes an error in the shape that the request's client knows.
func refusef(w http.ResponseWriter, r *http.Request, status int, format string, args ...any) {
	if strings.HasPrefix(r.URL.Path, openai.Root+"/") {
		openai.Refuse(w, status, fmt.Sprintf(format, args...))
	} else {
		api.Fail(w, api.Problemf(status, format, args...))
	}
}
