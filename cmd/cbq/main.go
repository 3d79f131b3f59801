// Command cbq is a durable queue in front of a chat web app that is open in your own browser.
package main

import (
	"os"

	"cbq/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
