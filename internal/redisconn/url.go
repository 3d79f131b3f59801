package redisconn

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// ErrBadURL is wrapped by every error that Open returns.
var ErrBadURL = errors.New("bad Redis URL")

type topology int

const (
	single topology = iota
	socket
	sentinel
	cluster
)

var schemes = map[string]topology{
	"redis": single, "rediss": single,
	"unix":           socket,
	"redis-sentinel": sentinel, "rediss-sentinel": sentinel,
	"redis-cluster": cluster, "rediss-cluster": cluster,
}

// parse reads a URL. Its errors quote no part of it, since a password that
// was not percent-encoded can spill into any other part.
func parse(raw string) (topology, *redis.UniversalOptions, error) {
	scheme, rest, found := strings.Cut(raw, "://")
	if !found {
		if _, _, err := net.SplitHostPort(raw); err != nil {
			return 0, nil, errors.New("write redis://HOST:PORT, unix:///PATH or HOST:PORT")
		}
		scheme, rest = "redis", raw
	}
	scheme = strings.ToLower(scheme)
	kind, known := schemes[scheme]
	if !known {
		return 0, nil, fmt.Errorf("the scheme must be one of %s", strings.Join(slices.Sorted(maps.Keys(schemes)), ", "))
	}

	// net/url takes one host only, so the list is lifted out first.
	end := strings.IndexAny(rest+"/", "/?#")
	start := strings.LastIndex(rest[:end], "@") + 1
	hosts := rest[start:end]
	u, err := url.Parse("redis://" + rest[:start] + "host" + rest[end:])
	if err != nil || strings.Contains(rest, "#") {
		return 0, nil, errors.New("special characters in a password or path must be percent-encoded")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return 0, nil, errors.New("special characters in an option must be percent-encoded")
	}
	take := func(name string) string {
		defer query.Del(name)
		return query.Get(name)
	}

	// go-redis reads the user, the password, the database and a socket's path. It would take a list of hosts, a
	// missing one or a port of 0 for something else, and its errors quote the URL.
	if u.RawQuery = strings.TrimSuffix("db="+url.QueryEscape(take("db")), "db="); kind == socket {
		if u.Scheme = "unix"; hosts != "" || u.Path == "" {
			return 0, nil, errors.New("a socket needs an absolute path, as in unix:///run/redis.sock")
		}
	}
	one, badDB := redis.ParseURL(u.String())
	addrs := []string{u.Path}
	if kind != socket {
		if addrs, err = addresses(kind, hosts); err != nil {
			return 0, nil, err
		}
	}
	if badDB != nil || one.DB < 0 {
		return 0, nil, errors.New("the database must be a number, as in /0")
	}
	opt := &redis.UniversalOptions{Addrs: addrs, Username: one.Username, Password: one.Password, DB: one.DB}
	if kind == cluster && opt.DB != 0 {
		return 0, nil, errors.New("a cluster has only database 0")
	}
	if kind == sentinel {
		opt.SentinelUsername, opt.SentinelPassword = take("sentinel_username"), take("sentinel_password")
		if opt.MasterName = take("master"); opt.MasterName == "" {
			return 0, nil, errors.New("a Sentinel URL needs ?master=NAME")
		}
	}
	if strings.HasPrefix(scheme, "rediss") {
		if opt.TLSConfig, err = tlsConfig(take("ca"), take("cert"), take("key")); err != nil {
			return 0, nil, err
		}
		opt.TLSConfig.ServerName = take("server_name")
	}
	if len(query) > 0 {
		return 0, nil, errors.New("unknown option: there is db; with TLS ca, cert, key and server_name; " +
			"with Sentinel master, sentinel_username and sentinel_password")
	}
	return kind, opt, nil
}

func addresses(kind topology, hosts string) ([]string, error) {
	addrs := strings.Split(hosts, ",")
	if kind == single && len(addrs) > 1 {
		return nil, errors.New("several hosts need redis-sentinel:// or redis-cluster://")
	}
	usualPort := "6379"
	if kind == sentinel {
		usualPort = "26379"
	}
	for i, addr := range addrs {
		u, err := url.Parse("//" + addr)
		if err != nil || u.Hostname() == "" {
			return nil, errors.New("expected HOST or HOST:PORT; special characters in a password must be percent-encoded")
		}
		port := cmp.Or(u.Port(), usualPort)
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, errors.New("the port must be from 1 to 65535")
		}
		addrs[i] = net.JoinHostPort(u.Hostname(), port)
	}
	return addrs, nil
}

func tlsConfig(caFile, certFile, keyFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("read ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.New("the ca file holds no PEM certificate")
		}
	}
	if certFile != "" || keyFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, cmp.Or(keyFile, certFile))
		if err != nil {
			return nil, fmt.Errorf("read cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

const mask = "xxxxx"

var (
	schemePrefix   = regexp.MustCompile(`^[a-zA-Z-]+://`)
	passwordOption = regexp.MustCompile(`(?i)[?&][a-z_]*pass[a-z_]*=`)
)

// Redact returns the URL without its passwords. It takes malformed URLs too,
// and hides too much rather than too little.
func Redact(rawURL string) string {
	scheme := schemePrefix.FindString(rawURL)
	rest := rawURL[len(scheme):]
	at := strings.LastIndex(rest, "@")
	// A password option may hold a raw & or @, so all that follows it goes.
	if option := passwordOption.FindStringIndex(rest); option != nil {
		if at >= option[0] {
			return scheme + mask
		}
		rest = rest[:option[1]] + mask
	}
	if at < 0 || scheme == "unix://" && strings.HasPrefix(rest, "/") {
		return scheme + rest
	}
	if user, _, found := strings.Cut(rest[:at], ":"); found {
		return scheme + user + ":" + mask + rest[at:]
	}
	return scheme + mask + rest[at:]
}
