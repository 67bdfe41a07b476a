package render

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

// maxMarkdownBytes stays under the 1 MiB past which GitHub drops a step's summary whole.
const maxMarkdownBytes = 1_000_000

// document gathers Markdown blocks until one would pass the size limit.
type document struct {
	text strings.Builder
	cut  bool
}

// block adds text that is complete in itself, so that the document can end after it.
func (d *document) block(format string, args ...any) {
	block := strings.TrimRight(fmt.Sprintf(format, args...), "\n") + "\n\n"
	if d.cut = d.cut || d.text.Len()+len(block) > maxMarkdownBytes; !d.cut {
		d.text.WriteString(block)
	}
}

func (d *document) flush(w io.Writer) error {
	if d.cut {
		d.text.WriteString("**The rest is left out, to fit a job summary. The HTML and JSON reports have it.**\n\n")
	}
	_, err := io.WriteString(w, d.text.String())
	return err
}

var (
	proseEscapes = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "~", `\~`, "$", `\$`,
		"&", "&amp;", "<", "&lt;", ">", "&gt;", "|", "&#124;", "://", `\://`,
		// GitHub finds mentions, addresses and issue numbers after it has undone escapes.
		"@", "@&#8203;", "#", `\#&#8203;`,
	)
	bareHost  = regexp.MustCompile(`(?i)(www)\.`)
	plainCode = regexp.MustCompile(`^[\w.:/?=&%*\[\]-]+( [\w-]+)*$`)
	backticks = regexp.MustCompile("`+")
)

// prose escapes one line of text. It must not begin a line, where more characters have a meaning.
func prose(line string) string {
	return bareHost.ReplaceAllString(proseEscapes.Replace(line), `${1}\.`)
}

// code sets an ID, a URL or flags as code. Other text becomes prose, since a code span in a table cannot hold everything.
func code(line string) string {
	if plainCode.MatchString(line) {
		return "`" + line + "`"
	}
	return "<code>" + prose(line) + "</code>"
}

func codeList(items []string) string {
	coded := make([]string, len(items))
	for i, item := range items {
		coded[i] = code(item)
	}
	return strings.Join(coded, ", ")
}

// fenced uses a fence that is longer than any run of backticks in the text.
func fenced(language, text string) string {
	length := 3
	for _, run := range backticks.FindAllString(text, -1) {
		length = max(length, len(run)+1)
	}
	fence := strings.Repeat("`", length)
	return fence + language + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

func details(summary, body string) string {
	return "<details><summary>" + summary + "</summary>\n\n" + strings.TrimRight(body, "\n") + "\n\n</details>"
}

// table takes cells that are already escaped.
func table(header []string, rows [][]string) string {
	lines := []string{"| " + strings.Join(header, " | ") + " |", strings.Repeat("|---", len(header)) + "|"}
	for _, row := range rows {
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	return strings.Join(lines, "\n")
}

func (k kind) emoji() string {
	return map[kind]string{
		kindFail: "❌", kindWarn: "⚠️", kindAdvice: "💡", kindKnown: "📌", kindInconclusive: "❔", kindPass: "✅", kindSkip: "➖",
	}[k]
}
