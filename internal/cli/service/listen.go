package service

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"os/exec"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cbq/internal/cli/app"
	"cbq/internal/server"
	"cbq/worker"
)

// listenOptions shape a worker's listener.
type listenOptions struct {
	address, prometheus string
	hosts               []string
}

func (o *listenOptions) register(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "listen", "", "`HOST:PORT` for the dashboard, API, asynqmon and metrics, or off (default "+server.DefaultAddress+", or any free port if that is taken)")
	flags.StringVar(&o.prometheus, "prometheus-url", "", "`URL` of the Prometheus behind asynqmon's metrics tab")
	flags.StringSliceVar(&o.hosts, "allow-host", nil, "host `names` by which the listener may be called, besides localhost and its own addresses")
	app.Setting(flags, "listen", "CBQ_LISTEN")
	app.Setting(flags, "prometheus-url", "CBQ_PROMETHEUS_URL")
	app.Setting(flags, "allow-host", "CBQ_ALLOW_HOST")
}

func (o *listenOptions) check() error {
	if _, _, err := net.SplitHostPort(cmp.Or(o.address, server.DefaultAddress)); err != nil && o.address != "off" {
		return app.Usagef("--listen takes HOST:PORT, such as %s, or off: %w", server.DefaultAddress, err)
	}
	if u, err := url.Parse(o.prometheus); o.prometheus != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return app.Usagef("--prometheus-url takes a URL such as http://127.0.0.1:9090")
	}
	return nil
}

// bind takes the address that was asked for. With none it takes the usual one, or any port of that host.
func (o *listenOptions) bind(usual string) (net.Listener, error) {
	socket, err := net.Listen("tcp", cmp.Or(o.address, usual))
	switch {
	case err == nil:
		return socket, nil
	case o.address != "":
		return nil, app.Usagef("--listen: %w", err)
	}
	host, _, _ := net.SplitHostPort(usual)
	return net.Listen("tcp", net.JoinHostPort(host, "0"))
}

// listen serves the listener of a worker with these lanes, until stop is called.
func listen(ctx context.Context, a *app.App, o *listenOptions, of worker.Config, lanes ...worker.Lane) (self server.Listener, stop func(), err error) {
	if o.address == "off" {
		return self, func() {}, nil
	}
	socket, err := o.bind(server.DefaultAddress)
	if err != nil {
		return self, nil, err
	}
	cfg := server.Config{
		Ledger: a.Ledger, Client: a.Client, Log: of.Log, DataDir: a.DataDir, Hosts: o.hosts,
		HoldGrace: of.HoldGrace, PrometheusURL: strings.TrimSuffix(o.prometheus, "/"),
	}
	if host, _, _ := net.SplitHostPort(o.address); host != "" {
		cfg.Hosts = append(cfg.Hosts, host)
	}
	for _, lane := range lanes {
		cfg.Lanes = append(cfg.Lanes, lane.Name)
	}
	if self, stop, err = server.Serve(ctx, socket, cfg); err != nil {
		return self, nil, err
	}
	cfg.Log.Info("listening", "url", self.URL)
	if !socket.Addr().(*net.TCPAddr).IP.IsLoopback() {
		cfg.Log.Warn("the listener is open to the network and has no TLS, so its token travels in the clear")
	}
	return self, stop, nil
}

// findListener finds the listener of the worker that has the data directory.
func findListener(ctx context.Context, a *app.App) (listener server.Listener, token string, err error) {
	if listener, err = server.Find(ctx, a.DataDir); err != nil {
		return listener, "", errors.Join(err, errors.New("start one that has the data directory "+a.DataDir+": cbq worker"))
	}
	token, err = server.Token(a.DataDir)
	return listener, token, err
}

func dashboardCommand(a *app.App) *cobra.Command {
	var printOnly bool
	cmd := app.Command("dashboard", "Open the running worker's dashboard, signed in", cobra.NoArgs, func(cmd *cobra.Command, _ []string) error {
		listener, token, err := findListener(cmd.Context(), a)
		if err != nil {
			return err
		}
		link := listener.SignInURL(token)
		if a.JSON {
			return a.WriteJSON(map[string]string{"url": listener.URL, "sign_in_url": link})
		}
		if !printOnly {
			openLink(a, link)
		}
		return a.WriteText(link)
	})
	cmd.Flags().BoolVar(&printOnly, "print", false, "only print the link, which works for ten minutes")
	return cmd
}

// openLink hands a link to the desktop's browser, and does not wait for that to end.
func openLink(a *app.App, link string) {
	opener := exec.Command("xdg-open", link)
	switch runtime.GOOS {
	case "darwin":
		opener = exec.Command("open", link)
	case "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", link)
	}
	if err := opener.Start(); err != nil {
		a.Notef("No browser could be opened (%v), so open the link yourself.", err)
	}
}
