package site

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the shape from which the page's script takes its types")

// giveEntries puts one empty entry into each list and table, so that its fields show in JSON.
func giveEntries(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			giveEntries(v.Field(i))
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		giveEntries(v.Index(0))
	case reflect.Map:
		entry := reflect.New(v.Type().Elem()).Elem()
		giveEntries(entry)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("any"), entry)
	}
}

func TestScriptIsCheckedAgainstTheRules(t *testing.T) {
	const path = "../js/testdata/rules.json"
	var blank Profile
	giveEntries(reflect.ValueOf(&blank.Page).Elem())
	want, err := json.MarshalIndent(blank.ScriptRules(), "", "  ")
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile(path, want, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); string(got) != string(want) {
		t.Errorf("%s is out of date (%v); run: go test ./browser/site -update", path, err)
	}
}
