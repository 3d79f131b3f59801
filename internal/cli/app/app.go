// Package app is what all commands share: streams, output, exits, settings, and the ways to the queue and the browser.
package app

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/pflag"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/internal/ledger/inspect"
	"cbq/internal/transcript"
)

// App is what every command is handed. Nothing in it is opened until a command asks.
type App struct {
	In       *os.File
	Out, Err io.Writer
	// Which of the three streams is a terminal.
	InTTY, OutTTY bool

	RedisURL, DataDir     string
	configFile, outputDir string
	JSON                  bool

	Inherited map[string]string // the settings that came from the environment or the top of the settings file
	lanes     laneTables

	Artifacts artifactOptions
	Habits    Habits

	// These are nil until a command connects.
	Client *enqueue.Client
	View   inspect.View
	Ledger *ledger.Ledger // only for wiring up a worker, and for the doctor
}

// Habits are the ways of CB.js that no flag of a subcommand gives.
type Habits struct {
	OpenThread bool                               // a prompt that names no conversation goes to the one that is open
	Message    bool                               // the prompt is all in --message, whatever standard input holds
	Respell    func(any) (json.RawMessage, error) // if set, renames the fields of all JSON output
	Bare       bool                               // the command line named nothing to do
}

// artifactOptions are the flags of a command that prints a job's answer.
type artifactOptions struct{ download, Show bool }

func (o *artifactOptions) Register(flags *pflag.FlagSet) {
	flags.BoolVar(&o.download, "download-artifacts", false, "save the answer's code blocks, links, images and downloads in the transcript folder")
	flags.BoolVar(&o.Show, "show-artifacts", false, "save them, and print those that are text")
}

func (o *artifactOptions) Wanted() bool { return o.download || o.Show }

// Register adds the flags that every command has.
func (a *App) Register(flags *pflag.FlagSet) {
	flags.StringVar(&a.RedisURL, "redis", "", "`URL` of Redis; without it cbq runs a private one")
	flags.StringVar(&a.DataDir, "data-dir", defaultDataDir(), "`folder` for the private Redis, the browser profile and evidence")
	flags.StringVar(&a.configFile, "config", "", "settings `file` (default "+defaultConfigFile()+")")
	flags.BoolVar(&a.JSON, "json", false, "print JSON: one object, or one on each line for a list")
	Setting(flags, "redis", "CBQ_REDIS_URL")
	Setting(flags, "data-dir", "CBQ_DATA_DIR")
	flags.StringVar(&a.outputDir, "transcript-dir", "", "`folder` for transcripts, summaries and artifacts (default \"outputs\" in the data folder)")
	Setting(flags, "transcript-dir", "CBQ_TRANSCRIPT_DIR", "CHATBOT_TRANSCRIPT_DIR")
}

// TranscriptDir is where transcripts, summaries and artifacts go. It may not exist yet.
func (a *App) TranscriptDir() string {
	return cmp.Or(a.outputDir, filepath.Join(a.DataDir, "outputs"))
}

// Transcripts is that folder as a copy of the ledger's transcripts.
func (a *App) Transcripts() transcript.Folder {
	return transcript.Folder{Ledger: a.Ledger, Dir: a.TranscriptDir()}
}

// EvidenceDir is where cbq job saves a job's evidence.
func (a *App) EvidenceDir(jobID string) string { return filepath.Join(a.DataDir, "evidence", jobID) }

// Version is what the Go tool stamped into the binary from the module's tag or commit.
func Version() string {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return cmp.Or(stamped, "(devel)")
}
