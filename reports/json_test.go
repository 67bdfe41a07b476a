package reports_test

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcp-conform/mcp-conform/reports"
	"github.com/mcp-conform/mcp-conform/reports/internal/sample"
)

// frozenReport has every field of version 1. It is never edited: saved reports must go on opening.
const frozenReport = "testdata/report-v1.json"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encode(t *testing.T, report *reports.Report) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := report.WriteJSON(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestVersion1ReportOpensWhole(t *testing.T) {
	want := decode[map[string]any](t, must(os.ReadFile(frozenReport)))
	got := decode[map[string]any](t, encode(t, must(reports.ReadFile(frozenReport))))
	wording := cmp.FilterPath(func(path cmp.Path) bool { return path.Last().String() == `["reason"]` }, cmp.Ignore())
	if diff := cmp.Diff(want, got, wording); diff != "" {
		t.Error(diff)
	}
}

func TestJSONKeepsHostileTextExactly(t *testing.T) {
	report := sample.Typical()
	report.Checks[0].Message = strings.ToValidUTF8(sample.HostileText, "")
	if diff := cmp.Diff(report, must(reports.Read(bytes.NewReader(encode(t, report))))); diff != "" {
		t.Error(diff)
	}
}

func TestReadTakesFilesAsShellsSaveThem(t *testing.T) {
	plain := strings.ReplaceAll(string(encode(t, sample.Typical())), "\n", "\r\n")
	for name, data := range map[string]string{
		"CRLF":          plain,
		"BOM":           "\ufeff" + plain,
		"UTF-16":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)),
		"unknown field": strings.Replace(plain, "{", `{"later": [1],`, 1),
		"false summary": strings.Replace(plain, `"fail": 4`, `"fail": 0`, 1),
	} {
		got, err := reports.Read(strings.NewReader(data))
		if diff := cmp.Diff(sample.Typical(), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	for data, want := range map[string]string{
		" \n":                                                   "it is empty",
		"<testsuites/>":                                         "line 1 is not valid JSON",
		"{\n\"schemaVersion\": 1,\n":                            "line 3 is not valid JSON",
		`[{"id": "init.a"}]`:                                    "it is a JSON array, not an object",
		`{"name": "package"}`:                                   "it has no schemaVersion",
		`{"schemaVersion": 1}`:                                  "it has no list of checks",
		strings.Repeat("[", 20_000):                             "exceeded max depth",
		`{"schemaVersion": 2, "checks": {}}`:                    "schemaVersion 2, and this release reads up to 1: upgrade",
		"{\"schemaVersion\": 1,\n\"checks\": {}}":               "line 2: checks cannot be a JSON object",
		`{"schemaVersion": 1, "checks": [null]}`:                "checks[0] has no id",
		`{"schemaVersion": 1, "checks": [], "failOn": "never"}`: `failOn is "never"`,
		`{"schemaVersion": 1, "checks": [{"id": "a", "status": "\u001b[2J"}]}`: `checks[0] has the status "\x1b[2J"`,
	} {
		if _, err := reports.Read(strings.NewReader(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", data, err, want)
		}
	}
}

func TestReportsMatchTheSchema(t *testing.T) {
	schema := must(decode[*jsonschema.Schema](t, must(os.ReadFile("report.schema.json"))).Resolve(nil))
	noEvidence := sample.Of("a.a pass")
	noEvidence.Checks[0].Evidence = nil
	for name, data := range map[string][]byte{
		"frozen": must(os.ReadFile(frozenReport)), "typical": encode(t, sample.Typical()),
		"zero": encode(t, &reports.Report{}), "no evidence": encode(t, noEvidence),
	} {
		if err := schema.Validate(decode[any](t, data)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if schema.Validate(decode[any](t, encode(t, sample.Of("a.a fine")))) == nil {
		t.Error("the schema accepts a made-up status")
	}
}

func TestSchemaDescribesEveryField(t *testing.T) {
	root := decode[*jsonschema.Schema](t, must(os.ReadFile("report.schema.json")))
	var walk func(path string, typ reflect.Type, schema *jsonschema.Schema)
	walk = func(path string, typ reflect.Type, schema *jsonschema.Schema) {
		switch {
		case schema == nil:
			t.Errorf("the schema lacks %s", path)
		case schema.Ref != "":
			walk(path, typ, root.Defs[strings.TrimPrefix(schema.Ref, "#/$defs/")])
		case typ.Kind() == reflect.Pointer:
			walk(path, typ.Elem(), schema)
		case typ.Kind() == reflect.Slice:
			walk(path+"[]", typ.Elem(), schema.Items)
		case typ.Kind() == reflect.Struct:
			for field := range typ.Fields() {
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
					walk(path+"."+name, field.Type, schema.Properties[name])
				}
			}
		}
	}
	walk("report", reflect.TypeFor[reports.Report](), root)
}
