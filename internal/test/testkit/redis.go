package testkit

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"cbq/internal/child"
	"cbq/internal/redisconn"
)

// RedisServer is a redis-server that belongs to one test.
type RedisServer struct {
	URL  string // redis://127.0.0.1:PORT
	Addr string // 127.0.0.1:PORT
	Dir  string // Where it keeps its data.

	t       testing.TB
	program string
	args    []string
	ready   string
	process *child.Process
}

// Redis starts a server that persists every write. extraArgs, such as
// "--appendonly", "no", override its settings.
func Redis(t testing.TB, extraArgs ...string) *RedisServer {
	t.Helper()
	return RedisOf(t, "redis-server", extraArgs...)
}

// RedisOf is Redis with another program, such as valkey-server.
func RedisOf(t testing.TB, program string, extraArgs ...string) *RedisServer {
	t.Helper()
	s, listen := newRedisServer(t, program, `(?i)ready to accept connections`)
	s.args = append(listen, "--save", "", "--appendonly", "yes", "--appendfsync", "always",
		"--auto-aof-rewrite-percentage", "0") // No rewrite, so Backup can copy the files at any time.
	s.args = append(s.args, extraArgs...)
	s.Restart()
	return s
}

// Sentinel starts a lone Sentinel that watches primary under the given name.
// Each of config is a further line of its configuration file.
func Sentinel(t testing.TB, name string, primary *RedisServer, config ...string) *RedisServer {
	t.Helper()
	s, listen := newRedisServer(t, "redis-server", `\+monitor`)
	text := fmt.Sprintf("sentinel monitor %s 127.0.0.1 %s 1\n", name, primary.Port())
	for _, line := range config {
		text += line + "\n"
	}
	file := filepath.Join(s.Dir, "sentinel.conf")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	s.args = append([]string{file, "--sentinel"}, listen...)
	s.Restart()
	return s
}

// Cluster starts two primaries that share the slots in halves. extraArgs are for the second.
func Cluster(t testing.TB, extraArgs ...string) (low, high *RedisServer) {
	t.Helper()
	ctx, bus := Context(t), strconv.Itoa(FreePort(t))
	low = Redis(t, "--cluster-enabled", "yes", "--cluster-port", bus)
	high = Redis(t, append([]string{"--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(FreePort(t))}, extraArgs...)...)
	a, b := low.Client(), high.Client()
	must(t, a.ClusterAddSlotsRange(ctx, 0, 8191).Err())
	must(t, b.ClusterAddSlotsRange(ctx, 8192, 16383).Err())
	must(t, b.Do(ctx, "cluster", "meet", "127.0.0.1", low.Port(), bus).Err())
	Eventually(t, "the cluster to form", func() bool {
		return strings.Count(a.ClusterInfo(ctx).Val()+b.ClusterInfo(ctx).Val(), "cluster_state:ok") == 2
	})
	return low, high
}

// RedisWithTLS starts a server that wants a password. It returns its TLS address and its certificate's file.
func RedisWithTLS(t testing.TB, password string) (addr, cert string) {
	t.Helper()
	lender := httptest.NewTLSServer(nil) // It has a certificate for 127.0.0.1.
	lender.Close()
	der, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	cert, key, port := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key"), FreePort(t)
	must(t, os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	must(t, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
	Redis(t, "--tls-port", strconv.Itoa(port), "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no", "--requirepass", password)
	return loopback(port), cert
}

// Port is the server's port.
func (s *RedisServer) Port() string { return strings.TrimPrefix(s.Addr, "127.0.0.1:") }

func newRedisServer(t testing.TB, program, ready string) (s *RedisServer, listen []string) {
	port := FreePort(t)
	s = &RedisServer{URL: "redis://" + loopback(port), Addr: loopback(port), Dir: t.TempDir(), t: t, program: program, ready: ready}
	t.Cleanup(s.Kill)
	return s, []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(port)}
}

// Client returns a new client, set up as cbq's own are and closed with the test.
func (s *RedisServer) Client() *redis.Client {
	s.t.Helper()
	client, err := redisconn.Open(s.URL)
	must(s.t, err)
	s.t.Cleanup(func() { _ = client.Close() })
	return client.(*redis.Client)
}

// PID is the server's process id.
func (s *RedisServer) PID() int { return s.process.PID() }

// Kill ends the server as a crash would.
func (s *RedisServer) Kill() {
	if s.process != nil {
		s.process.Kill()
	}
}

// Restart kills the server if it runs, and starts it on the same port with its data.
func (s *RedisServer) Restart() {
	s.t.Helper()
	s.Kill()
	cmd := exec.Command(s.program, s.args...)
	cmd.Dir = s.Dir
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	s.process, _ = Serve(s.t, cmd, s.ready)
}

// Backup copies the data as it is now, and returns the copy for Restore.
func (s *RedisServer) Backup() string {
	s.t.Helper()
	backup := s.t.TempDir()
	must(s.t, os.CopyFS(backup, os.DirFS(s.Dir)))
	return backup
}

// Restore restarts the server with the data of an earlier Backup.
func (s *RedisServer) Restore(backup string) {
	s.t.Helper()
	s.Kill()
	must(s.t, os.RemoveAll(s.Dir))
	must(s.t, os.CopyFS(s.Dir, os.DirFS(backup)))
	s.Restart()
}
