package release

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cbq/internal/cli"
	serverapi "cbq/internal/server/api"
	"cbq/internal/test/testkit"
)

var update = flag.Bool("update", false, "add what is new to the listings in testdata/surface, and write the manual's generated pages")

// pin holds lines against a listing, which may grow and never shrink.
func pin(t *testing.T, name string, lines []string) {
	t.Helper()
	path := filepath.Join("testdata", "surface", name+".txt")
	stored, err := os.ReadFile(path)
	if err != nil && !*update {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(stored), func(c rune) bool { return c == '\n' })
	for _, line := range promised {
		if !slices.Contains(lines, line) {
			t.Errorf("a promise is broken: %s", line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(lines, promised...))))
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range all {
		if !slices.Contains(promised, line) {
			t.Errorf("new, and to be promised with -update: %s", line)
		}
	}
}

func source(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(testkit.Root(t), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestGoAPI(t *testing.T) {
	var lines []string
	for _, pkg := range []string{"enqueue", "tasks"} {
		files, _ := filepath.Glob(filepath.Join(testkit.Root(t), pkg, "*.go"))
		for _, path := range slices.DeleteFunc(files, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			ast.FileExports(file)
			for _, line := range declarations(file) {
				lines = append(lines, pkg+" "+line)
			}
		}
	}
	pin(t, "go", lines)
}

var jsonTag = regexp.MustCompile(`json:"[^"]*"`)

func declarations(file *ast.File) (lines []string) {
	add := func(format string, args ...any) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncDecl:
			if receiver := typesOf(n.Recv); receiver == "" || ast.IsExported(strings.TrimPrefix(receiver, "*")) {
				add("func (%s) %s(%s) (%s)", receiver, n.Name, typesOf(n.Type.Params), typesOf(n.Type.Results))
			}
		case *ast.ValueSpec:
			for i, name := range n.Names {
				value := ""
				if i < len(n.Values) {
					if literal, is := n.Values[i].(*ast.BasicLit); is {
						value = literal.Value
					}
				}
				add("value %s %s", name, value)
			}
		case *ast.TypeSpec:
			fields, isStruct := n.Type.(*ast.StructType)
			if !isStruct {
				add("type %s %s", n.Name, types.ExprString(n.Type))
				break
			}
			for _, field := range fields.Fields.List {
				tag := ""
				if field.Tag != nil && jsonTag.MatchString(field.Tag.Value) { // help texts are no promise
					tag = "`" + jsonTag.FindString(field.Tag.Value) + "`"
				}
				for _, name := range field.Names {
					add("field %s.%s %s %s", n.Name, name, types.ExprString(field.Type), tag)
				}
				if field.Names == nil {
					add("field %s embeds %s", n.Name, types.ExprString(field.Type))
				}
			}
		default:
			return true
		}
		return false
	})
	return lines
}

func typesOf(fields *ast.FieldList) string {
	var listed []string
	for i := 0; fields != nil && i < len(fields.List); i++ {
		listed = append(listed, slices.Repeat([]string{types.ExprString(fields.List[i].Type)}, max(1, len(fields.List[i].Names)))...)
	}
	return strings.Join(listed, ", ")
}

// commands lists every command that a user can see, with its parents.
func commands(parent *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{parent}
	for _, cmd := range parent.Commands() {
		if !cmd.Hidden {
			all = append(all, commands(cmd)...)
		}
	}
	return all
}

func TestCommandsFlagsAndExitCodes(t *testing.T) {
	var lines []string
	for _, cmd := range commands(cli.Commands()) {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			line := fmt.Sprintf("%s --%s", cmd.CommandPath(), f.Name)
			lines = append(lines, line+" "+f.Value.Type())
			if f.Shorthand != "" {
				lines = append(lines, line+" is -"+f.Shorthand)
			}
			for _, variable := range regexp.MustCompile(`\$[A-Z_]+`).FindAllString(f.Usage, -1) {
				lines = append(lines, "setting "+f.Name+" is "+variable)
			}
		})
	}
	for _, code := range regexp.MustCompile(`\tExit([A-Z]\w+) += (\d+)`).FindAllStringSubmatch(source(t, "internal/cli/app/exit.go"), -1) {
		lines = append(lines, "exit "+code[2]+" "+code[1])
	}
	pin(t, "commands", lines)
}

// Another test holds this document against what the listener serves.
func TestRoutes(t *testing.T) {
	var api struct {
		Paths      map[string]map[string]any
		Components struct {
			Schemas map[string]struct{ Properties map[string]any }
		}
	}
	document, err := serverapi.OpenAPI()
	text, unwritten := json.Marshal(document)
	if err := errors.Join(err, unwritten, json.Unmarshal(text, &api)); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for path, methods := range api.Paths {
		for method := range methods {
			if method != "parameters" {
				lines = append(lines, strings.ToUpper(method)+" /api/v1"+path)
			}
		}
	}
	for name, schema := range api.Components.Schemas {
		for field := range schema.Properties {
			lines = append(lines, "schema "+name+"."+field)
		}
	}
	pin(t, "routes", lines)
}
