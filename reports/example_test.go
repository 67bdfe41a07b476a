package reports_test

import (
	"fmt"
	"log"

	"github.com/mcp-conform/mcp-conform/reports"
)

func ExampleBaseline_Apply() {
	report := &reports.Report{Checks: []reports.Result{{ID: "delete.then-post-404", Status: reports.Fail}}}
	fmt.Println(report.Verdict())

	baseline, err := reports.ReadBaseline("testdata/baseline-v1.yaml")
	if err != nil {
		log.Fatal(err)
	}
	baseline.Apply(report, []string{"delete.then-post-404", "session.missing-id-400"})
	fmt.Println(report.Verdict())
	// Output:
	// {failed 1 1 problem to fix (delete.then-post-404)}
	// {passed 0 nothing fails the run, with 1 known problem in the baseline}
}
