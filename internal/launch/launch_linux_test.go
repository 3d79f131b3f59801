package launch_test

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"testing"

	"cbq/internal/launch"
	"cbq/internal/test/testkit"
)

func TestStartNamesWhatIsInTheWay(t *testing.T) {
	ctx := testkit.Context(t)
	profile := t.TempDir()
	first, err := launch.Start(ctx, launch.Options{ProfileDir: profile, Headless: true, Offline: true})
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	endpoint, err := url.Parse(first.Endpoint)
	if err != nil {
		t.Fatal(err)
	}
	port, err := strconv.Atoi(endpoint.Port())
	if err != nil {
		t.Fatal(err)
	}

	for want, options := range map[error]launch.Options{
		launch.ErrProfileInUse: {ProfileDir: profile, Headless: true},
		launch.ErrPortTaken:    {ProfileDir: t.TempDir(), Headless: true, Port: port},
		launch.ErrNoDisplay:    {ProfileDir: t.TempDir(), Env: []string{"DISPLAY="}, Args: []string{"--ozone-platform=x11"}},
	} {
		options.Offline = true
		second, err := launch.Start(ctx, options)
		if err == nil {
			second.Kill()
		}
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}

	first.Close()
	<-first.Done()
	if conn, err := net.Dial("tcp", endpoint.Host); err == nil {
		_ = conn.Close()
		t.Error("the port is still open after Close")
	}
}
