package mcp

import (
	"fmt"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cbq/internal/folder"
)

// rootsRequest names the request for the client's roots.
const rootsRequest = "roots"

// allower returns the files that paths lead to, or refuses them.
type allower = func(paths []string) ([]string, error)

// withFiles lets use have the files under the allowed folders. If it wants others, it is run again with the
// client's roots too, or the result asks for those.
func (s *server) withFiles(call *mcp.CallToolRequest, use func(allower) error) (*mcp.CallToolResult, error) {
	refused := false
	under := func(dirs []string) allower {
		return func(paths []string) ([]string, error) {
			files, err := confine(paths, dirs)
			refused = refused || err != nil
			return files, err
		}
	}
	if err := use(under(s.Dirs)); !refused {
		return nil, err
	}
	roots, ask := clientRoots(call)
	if ask != nil {
		return ask, nil
	}
	return nil, use(under(append(roots, s.Dirs...)))
}

// clientRoots returns the folders that the client has opened to its servers, or else the result that asks for them.
//
//nolint:staticcheck // roots are deprecated, and still all that clients offer
func clientRoots(call *mcp.CallToolRequest) (dirs []string, ask *mcp.CallToolResult) {
	if client := call.ClientCapabilities(); client == nil || client.RootsV2 == nil {
		return nil, nil
	}
	listed, _ := call.Params.InputResponses[rootsRequest].(*mcp.ListRootsResult)
	if listed == nil {
		return nil, &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{rootsRequest: &mcp.ListRootsParams{}}}
	}
	for _, root := range listed.Roots {
		u, err := url.Parse(root.URI)
		if err != nil || u.Scheme != "file" || u.Host != "" && u.Host != "localhost" {
			continue
		}
		if runtime.GOOS == "windows" {
			u.Path = strings.TrimPrefix(u.Path, "/")
		}
		if dir := filepath.FromSlash(u.Path); filepath.IsAbs(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, nil
}

// confine returns the files, folders and globs that the paths lead to, each of which must lie in one of the
// allowed folders. No link is followed out of a folder that is attached. Its refusal does not say whether a file exists.
func confine(paths, dirs []string) ([]string, error) {
	files := make([]string, len(paths))
	for i, path := range paths {
		start, glob := folder.Split(path)
		file, err := folder.RealPath(start)
		if err != nil || !slices.ContainsFunc(dirs, func(dir string) bool { return holds(dir, file) }) {
			return nil, fmt.Errorf("cannot read %q: it is no file under the client's roots or an allowed folder (now %q). "+
				"The user can allow one with: cbq mcp --allow-dir FOLDER", path, dirs)
		}
		if files[i] = file; start != filepath.Clean(path) {
			files[i] = filepath.Join(file, glob)
		}
	}
	return files, nil
}

func holds(dir, file string) bool {
	dir, err := folder.RealPath(dir)
	if err != nil {
		return false
	}
	below, err := filepath.Rel(dir, file)
	return err == nil && filepath.IsLocal(below)
}
