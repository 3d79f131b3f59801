package e2e

import (
	"fmt"
	"maps"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cbq/internal/child"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// hub is the test's own address on the bridge that joins the machines. The browser runs there.
const hub = "10.77.0.1"

// inOwnNetwork runs the test again in namespaces of its own, and reports whether this is that run.
func inOwnNetwork(t *testing.T) bool {
	if os.Getenv("CBQ_TEST_OWN_NETWORK") != "" {
		return true
	}
	t.Parallel()
	unshare := []string{"--net", "--mount"}
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	if said, err := exec.Command("unshare", append(unshare, "ip", "link", "add", "hub", "type", "bridge")...).CombinedOutput(); err != nil {
		testkit.Lacks(t, "network namespaces: "+string(said))
	}
	again := exec.Command("unshare", append(unshare, os.Args[0], "-test.run=^"+t.Name()+"$")...)
	output := rig.NewOutput()
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), "CBQ_TEST_OWN_NETWORK=1"), output, output
	process, err := child.Start(again)
	if err == nil {
		err = process.Wait()
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}

func shell(t *testing.T, format string, args ...any) {
	t.Helper()
	if said, err := exec.Command("sh", "-ec", fmt.Sprintf(format, args...)).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
}

// machine is a network namespace with a disk of its own. Every machine sees its disk at the same path,
// which hides the disks of the others.
type machine struct {
	*rig.Rig
	disk, address string
	enter         []string
}

func newMachine(t *testing.T, r *rig.Rig, number int) machine {
	name, own := fmt.Sprint("machine", number), *r
	m := machine{Rig: &own, disk: filepath.Join(r.Home, name), address: fmt.Sprint("10.77.0.", number)}
	r.Must(os.Mkdir(m.disk, 0o700))
	shell(t, `ip netns add %[1]s; ip link add %[1]s type veth peer name eth0 netns %[1]s; ip link set %[1]s master hub up
		ip -n %[1]s address add %[2]s/24 dev eth0; ip -n %[1]s link set eth0 up; ip -n %[1]s link set lo up`, name, m.address)
	m.enter = []string{"ip", "netns", "exec", name, "sh", "-c", `mount --bind "$0" "$1" && cd "$1" && shift && exec "$@"`, m.disk, r.Home}
	m.Program = append(m.enter[:len(m.enter):len(m.enter)], testkit.Binary(t, r.Tags...))
	m.Env = maps.Clone(r.Env)
	m.Env["TMPDIR"] = r.Home
	return m
}

// read returns a file by the path at which the machine sees it.
func (m machine) read(path string) string {
	content, err := os.ReadFile(filepath.Join(m.disk, strings.TrimPrefix(path, m.Home)))
	m.Must(err)
	return string(content)
}

func TestProducerRedisAndWorkersOnSeparateMachines(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	shell(t, "mount -t tmpfs tmpfs /run; ip link set lo up; ip link add hub type bridge; ip address add %s/24 dev hub; ip link set hub up", hub)
	r := rig.New(t, standin.Options{})
	add := script(r, nil)

	// The debugging port is on the hub's loopback, so the workers reach it through a tunnel.
	endpoint, err := url.Parse(r.Browser.Endpoint)
	r.Must(err)
	tunnel := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(endpoint))
	tunnel.Listener, err = net.Listen("tcp", hub+":0")
	r.Must(err)
	tunnel.Start()
	t.Cleanup(tunnel.Close)

	store := newMachine(t, r, 2)
	redis, _ := testkit.Serve(t, exec.Command(store.enter[0], append(store.enter[1:],
		"redis-server", "--bind", store.address, "--port", "7000", "--requirepass", "secret", "--appendonly", "yes")...), "(?i)ready to accept")
	t.Cleanup(redis.Kill)
	r.UseRedis("redis://:secret@" + store.address + ":7000")
	producer, one, two := newMachine(t, r, 3), newMachine(t, r, 4), newMachine(t, r, 5)

	r.Must(os.WriteFile(filepath.Join(producer.disk, "notes.txt"), []byte("only the producer has this"), 0o600))
	one.Exits(2, "enqueue", "--attach", "notes.txt", "a worker cannot see it")
	reply, gate := halted("Here it is: " + standin.FileLink("data.csv"))
	reply.Files = []standin.File{{Name: "data.csv", Data: []byte("a,b\n1,2\n")}}
	add("with a file", reply)
	id := producer.Enqueue("--alias", "a", "--attach", "notes.txt", "--download-artifacts", "with a file")

	first := one.Worker("--cdp", tunnel.URL, "--lease-ttl", "2s")
	two.Worker("--cdp", tunnel.URL)
	r.Reach(gate)
	r.Accepted(id)
	first.Kill()
	gate.Open()

	var job struct {
		tasks.Job
		Saved savedFolder `json:"saved_artifacts"`
	}
	producer.JSON(&job, "wait", id, "--download-artifacts")
	wantEqual(t, "the attachment", r.App.Sends()[0].Attachments[0].SHA256, sha256Hex("only the producer has this"))
	wantEqual(t, "the download", producer.read(filepath.Join(job.Saved.Dir, "data.csv")), "a,b\n1,2\n")
	wantEqual(t, "a follow-up", producer.OK("ask", "-c", "a", "next"), standin.DefaultAnswer("next")+"\n")
	wantContains(t, producer.OK("export", "a"), "with a file", "next")
	r.WantSends("with a file", "next")
}
