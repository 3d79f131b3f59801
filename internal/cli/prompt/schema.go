package prompt

import (
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"cbq/enqueue"
	"cbq/internal/folder"
)

// schemaFile is the value of --schema: the name of a file, or the schema itself.
type schemaFile struct{ pflag.Value }

func takeSchemaFile(flag *pflag.Flag) {
	flag.Value, flag.Usage = schemaFile{flag.Value}, "ask for JSON that fits the JSON Schema in this `file`"
}

func (s schemaFile) Set(name string) error {
	if strings.HasPrefix(strings.TrimSpace(name), "{") {
		return s.Value.Set(name)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(folder.Decoded(file), enqueue.MaxSchemaBytes+1))
	if err != nil {
		return err
	}
	return s.Value.Set(string(text))
}
