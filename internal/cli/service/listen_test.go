package service

import (
	"net"
	"testing"

	"cbq/internal/cli/app"
)

func TestOnlyTheUsualPortGivesWayToAnother(t *testing.T) {
	first, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	taken := first.Addr().String()

	second, err := (&listenOptions{}).bind(taken)
	if err != nil {
		t.Fatalf("a second worker does not serve: %v", err)
	}
	defer second.Close()
	if address := second.Addr().(*net.TCPAddr); !address.IP.IsLoopback() {
		t.Errorf("it listens on %s", address)
	}
	if _, err := (&listenOptions{address: taken}).bind(taken); app.CodeOf(err) != app.ExitUsage {
		t.Errorf("an address that was asked for and is taken gives %v", err)
	}
}
