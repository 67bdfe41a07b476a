package sample

import (
	"reflect"

	"github.com/mcp-conform/mcp-conform/reports"
)

// HostileText tries to break out of every format. Each attempt that would leave a trace names "evil".
const HostileText = "::error::evil </title></pre></details><script>document.title='evil'</script><img src=x onerror=evil()> " +
	"\"'><a href=\"javascript:evil()\">]]> <!-- &amp; | a \\| b | `x` ``` [evil](https://evil.example) ![](//evil.example) " +
	"https://evil.example www.evil.example a@evil.example @evil **evil** ~~evil~~ [[ATTACHMENT|evil]] %0A::error::evil " +
	"##[error]evil ##vso[task.complete]evil ##teamcity[evil] \x1b[2J\x1b]0;evil\a \u009b2J \x00 \x7f \xff\xc0 \uffff " +
	"\u202eevil\u2066 \U000e0041 \u2028::error::evil\r::error::evil\n```\n````\n  ::error::evil\n:::error::evil\n\n# evil\n<h1>evil</h1>\n##[error]evil"

// Hostile is Typical with HostileText added to every string but the statuses of its checks.
func Hostile() *reports.Report {
	report := Typical()
	report.Stale = []reports.StaleEntry{{ID: "a.b"}}
	report.Profile.Revisions = []string{revision}
	poison(reflect.ValueOf(report).Elem())
	for i, result := range Typical().Checks {
		report.Checks[i].Status = result.Status
	}
	return report
}

func poison(value reflect.Value) {
	switch kind := value.Kind(); {
	case !value.CanSet():
	case kind == reflect.String:
		value.SetString(value.String() + " " + HostileText)
	case kind == reflect.Struct:
		for _, member := range value.Fields() {
			poison(member)
		}
	case kind == reflect.Slice:
		for i := range value.Len() {
			poison(value.Index(i))
		}
	case kind == reflect.Pointer:
		poison(value.Elem())
	}
}
