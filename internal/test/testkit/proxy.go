package testkit

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// TCPProxy stands between a client and a server, and breaks the link on demand.
type TCPProxy struct {
	Addr string // 127.0.0.1:PORT

	target string
	pumps  sync.WaitGroup

	mu        sync.Mutex
	links     map[*link]struct{}
	refuse    bool
	blackhole bool
	trap      *trap
}

// link is one client's connection and its twin to the server.
type link struct {
	client, server net.Conn
	lossy          bool  // Bytes were swallowed, so the stream can never be whole again.
	sprung         *trap // The next reply is to be dropped.
}

type trap struct {
	match   []byte
	dropped chan struct{}
}

// Proxy starts a proxy for the server at targetAddr.
func Proxy(t testing.TB, targetAddr string) *TCPProxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &TCPProxy{Addr: listener.Addr().String(), target: targetAddr, links: map[*link]struct{}{}}
	p.pumps.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.connect(client)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Refuse(true)
		p.Cut()
		p.pumps.Wait()
	})
	return p
}

// Cut closes every live connection, and returns how many there were.
func (p *TCPProxy) Cut() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	live := len(p.links)
	for l := range p.links {
		p.cut(l)
	}
	return live
}

// Refuse sets whether new connections are closed at once. Live ones go on.
func (p *TCPProxy) Refuse(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refuse = on
}

// Blackhole sets whether all bytes are swallowed, in both directions, while
// connections stay open. Turning it off cuts those that lost any.
func (p *TCPProxy) Blackhole(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blackhole = on
	for l := range p.links {
		if !on && l.lossy {
			p.cut(l)
		}
	}
}

// DropReply passes on the next request that contains match, swallows what the
// server next sends on that connection, and cuts it. The channel is closed then.
// A WebSocket client masks its bytes, so match cannot find text in those.
func (p *TCPProxy) DropReply(match []byte) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = &trap{match: bytes.Clone(match), dropped: make(chan struct{})}
	return p.trap.dropped
}

func (p *TCPProxy) connect(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refuse {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.links[l] = struct{}{}

	var tail []byte // The end of the last read, since a match may span two.
	p.pumps.Go(func() {
		p.pump(l, client, server, func(request []byte) bool {
			if p.trap == nil {
				tail = nil
				return true
			}
			tail = append(tail, request...)
			if bytes.Contains(tail, p.trap.match) {
				l.sprung, p.trap, tail = p.trap, nil, nil
			} else {
				tail = tail[max(0, len(tail)-len(p.trap.match)):]
			}
			return true
		})
	})
	p.pumps.Go(func() {
		p.pump(l, server, client, func([]byte) bool {
			if l.sprung == nil {
				return true
			}
			p.cut(l)
			close(l.sprung.dropped)
			l.sprung = nil
			return false
		})
	})
}

// pump copies one direction of a link. pass runs under the lock, and says
// whether a chunk goes through.
func (p *TCPProxy) pump(l *link, from, to net.Conn, pass func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		p.mu.Lock()
		l.lossy = l.lossy || p.blackhole
		if err != nil {
			if !p.blackhole { // A black hole swallows the hang-up too.
				p.cut(l)
			}
			p.mu.Unlock()
			return
		}
		forward := !l.lossy && pass(buffer[:n])
		p.mu.Unlock()
		if forward {
			_, _ = to.Write(buffer[:n]) // The other pump's read sees a broken connection.
		}
	}
}

func (p *TCPProxy) cut(l *link) {
	_ = l.client.Close()
	_ = l.server.Close()
	delete(p.links, l)
}
