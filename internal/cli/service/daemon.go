package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cbq/internal/child"
	"cbq/internal/cli/app"
	"cbq/internal/daemon"
	"cbq/internal/privateredis"
	"cbq/internal/redisconn"
)

func daemonHome(a *app.App) daemon.Home {
	dir, _ := filepath.Abs(a.DataDir) // it fails only without a working directory
	return daemon.Home(cmp.Or(dir, a.DataDir))
}

// workerFlags spells out the flags that a daemon is to have, from whichever source they came. It leaves out the
// secrets of --redis and --notify, which go by the environment, where other users cannot read them.
func workerFlags(flags *pflag.FlagSet) []string {
	args := []string{}
	flags.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if flag.Name == "notify" {
			values = publicTargets(values)
		}
		for _, value := range values {
			if !slices.Contains([]string{"redis", "data-dir", "json", "ready-timeout", "inherited"}, flag.Name) {
				args = append(args, "--"+flag.Name+"="+value)
			}
		}
	})
	return args
}

func startCommand(a *app.App) *cobra.Command {
	var o workerOptions
	var patience time.Duration
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Start a worker in the background, and wait until it is ready",
		Long: `Start a worker that outlives this terminal. It takes the flags of cbq worker, and logs to daemon.log in the data
directory. It is ready once Redis answers, it listens, and each of its lanes is served, by it or by another worker.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if patience <= 0 {
				return app.Usagef("--ready-timeout must be above zero")
			}
			if _, err := o.notify.receivers(); err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), patience)
			defer cancel()
			return startDaemon(ctx, a, workerFlags(cmd.Flags()), o.notify.targets)
		},
	}
	o.register(cmd)
	cmd.Flags().DurationVar(&patience, "ready-timeout", time.Minute, "how long to wait for the worker to be ready")
	return cmd
}

func startDaemon(ctx context.Context, a *app.App, flags, notify []string) error {
	state, info, err := daemonHome(a).Look()
	if err != nil {
		return err
	}
	var ours *spawned
	if !state.Alive() {
		if ours, err = spawn(a, flags, notify); err != nil {
			return err
		}
		defer ours.log.Close()
	}
	err = daemon.Await(ctx, func() (bool, error) {
		if state, info, err = daemonHome(a).Look(); err != nil || state.Alive() {
			return state == daemon.Running, err
		}
		if ours == nil {
			return false, errors.New("the daemon ended before it was ready; see " + daemonHome(a).LogFile())
		}
		return ours.ended()
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the daemon is not ready yet, and goes on trying: see %s, or run cbq stop", daemonHome(a).LogFile())
	case err != nil:
		return err
	case !state.Alive():
		a.Notef("The worker has drained its lanes already.")
	case ours != nil && ours.PID() == info.PID:
	case a.LanesDigest() != info.LaneSettings:
		return app.Usagef("a daemon is running with other [lanes.NAME] than the settings file has now (process %d). Run cbq stop first", info.PID)
	case !slices.Equal(flags, info.Flags) || redisconn.Redact(a.RedisURL) != info.Redis:
		return app.Usagef("a daemon is running with other settings (process %d; Redis %s; flags %q). Run cbq stop first", info.PID, cmp.Or(info.Redis, "private"), info.Flags)
	default:
		a.Notef("The daemon was running already.")
	}
	report := newDaemonReport(state, info)
	return a.Show(report, "%s", report)
}

// spawned is a daemon that this command started.
type spawned struct {
	*child.Process
	log   *daemon.Log
	began time.Time
}

func spawn(a *app.App, flags, notify []string) (*spawned, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	log, err := daemonHome(a).OpenLog()
	if err != nil {
		return nil, err
	}
	flags = slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return strings.HasPrefix(flag, "--notify=") })
	for name := range a.Inherited {
		flags = append(flags, "--inherited="+name)
	}
	cmd := exec.Command(self, append([]string{"daemon", "--json", "--data-dir=" + string(daemonHome(a))}, flags...)...)
	cmd.Env = append(os.Environ(), "CBQ_REDIS_URL="+a.RedisURL, notifyVariable+"="+strings.Join(notify, " "))
	cmd.Stdout, cmd.Stderr = log.File, log.File
	process, err := child.Detach(cmd)
	return &spawned{process, log, time.Now()}, err
}

const (
	// exitOutrun is the exit code of a daemon that another got ahead of. No user sees it.
	exitOutrun = 75
	// outrunLimit is how long that other may take to write running.json.
	outrunLimit = 5 * time.Second
)

// ended reports whether the daemon has ended, and passes on its error and exit code.
func (s *spawned) ended() (bool, error) {
	if !s.Ended() {
		return false, nil
	}
	exit, failed := errors.AsType[*exec.ExitError](s.Wait())
	switch {
	case !failed:
		return true, nil
	case exit.ExitCode() != exitOutrun:
	case time.Since(s.began) < outrunLimit:
		return false, nil
	default:
		return true, errors.New("another daemon has this data directory, but running.json does not name it. Its process id is in the name of the file daemon-*.lock there")
	}
	var line struct{ Cause string }
	_ = json.Unmarshal([]byte(s.log.LastWords()), &line) // a crash leaves no such line
	return true, &app.ExitError{Code: max(exit.ExitCode(), app.ExitBroken), Cause: errors.New(cmp.Or(line.Cause, "the daemon ended with "+exit.Error()+"; see "+s.log.Name()))}
}

// daemonCommand is the process that start leaves behind.
func daemonCommand(a *app.App) *cobra.Command {
	var o workerOptions
	var inherited []string
	cmd := &cobra.Command{
		Use: "daemon", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, name := range inherited {
				if flag := cmd.Flag(name); flag != nil {
					a.Inherited[name] = flag.Value.String()
				}
			}
			switch err := beDaemon(cmd.Context(), a, &o, workerFlags(cmd.Flags())); {
			case errors.Is(err, daemon.ErrRunning):
				return &app.ExitError{Code: exitOutrun}
			case err != nil:
				logger(a, false).Error("ended", "cause", err.Error())
				return &app.ExitError{Code: app.CodeOf(err)}
			}
			logger(a, false).Info("ended")
			return nil
		},
	}
	o.register(cmd)
	cmd.Flags().StringArrayVar(&inherited, "inherited", nil, "a flag that nobody typed, which a lane's own setting therefore overrules")
	return cmd
}

func beDaemon(ctx context.Context, a *app.App, o *workerOptions, flags []string) error {
	lanes, err := o.parseLanes(a)
	if err != nil {
		return err
	}
	release, err := daemonHome(a).Claim()
	if err != nil {
		return err
	}
	defer release()
	a.Err = daemonHome(a).Rotating(a.Err)
	info := daemon.Info{Version: app.Version(), StartedAt: time.Now().UTC(), Redis: redisconn.Redact(a.RedisURL), Flags: flags, LaneSettings: a.LanesDigest()}
	for _, lane := range lanes {
		info.Lanes = append(info.Lanes, lane.Name)
	}
	if err := daemonHome(a).Publish(info); err != nil {
		return err
	}
	log := logger(a, false)
	log.Info("starting", "pid", os.Getpid(), "version", info.Version)

	o.serving = func(ctx context.Context, url string) {
		info.URL, info.Ready = url, true
		if err := publishWhenServed(ctx, a, info); err != nil && ctx.Err() == nil {
			log.Error("cannot write running.json", "cause", err)
		}
	}
	return serve(ctx, a, o)
}

func publishWhenServed(ctx context.Context, a *app.App, info daemon.Info) error {
	err := daemon.Await(ctx, func() (bool, error) {
		return !slices.ContainsFunc(info.Lanes, func(lane string) bool {
			worker, err := a.View.Worker(ctx, lane)
			return worker == "" || err != nil
		}), nil
	})
	if err != nil {
		return err
	}
	return daemonHome(a).Publish(info)
}

func stopCommand(a *app.App) *cobra.Command {
	var grace time.Duration
	var all bool
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "Stop the worker that cbq start started",
		Long: `Stop the data directory's daemon, and wait until it has handed its lanes over. An answer that is being written is
left alone, and the next worker collects it. A process that is not the daemon is never signalled.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if grace <= 0 {
				return app.Usagef("--timeout must be above zero")
			}
			state, info, err := daemonHome(a).Look()
			if err != nil {
				return err
			}
			report := struct {
				Stopped bool `json:"stopped"`
				Killed  bool `json:"killed"`
			}{Stopped: state.Alive()}
			said := "No daemon is running in " + a.DataDir + "."
			switch {
			case state == daemon.Stale:
				said = "running.json names no live daemon, so no process was signalled."
			case state.Alive():
				said = "The daemon has stopped."
				if report.Killed, err = daemonHome(a).Stop(cmd.Context(), info, grace); report.Killed {
					said = "The daemon was killed. Nothing is lost; its leases run out by themselves."
				}
			}
			if all && err == nil {
				err = privateredis.Stop(cmd.Context(), a.DataDir)
			}
			if err != nil {
				return err
			}
			return a.Show(report, "%s\n", said)
		},
	}
	cmd.Flags().DurationVar(&grace, "timeout", 15*time.Second, "how long to wait before killing it")
	cmd.Flags().BoolVar(&all, "all", false, "stop the private Redis too; its data stays")
	return cmd
}
