package cli

import (
	"cmp"
	"path/filepath"

	"github.com/spf13/pflag"
)

func (a *app) registerTranscriptDir(flags *pflag.FlagSet) {
	flags.StringVar(&a.outputDir, "transcript-dir", "", "`folder` for transcripts, summaries and artifacts (default \"outputs\" in the data folder)")
	setting(flags, "transcript-dir", "CHATBOT_TRANSCRIPT_DIR")
}

// transcriptDir is where transcripts, summaries and artifacts go. It may not exist yet.
func (a *app) transcriptDir() string {
	return cmp.Or(a.outputDir, filepath.Join(a.dataDir, "outputs"))
}
