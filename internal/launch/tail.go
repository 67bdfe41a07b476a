package launch

import (
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

const (
	tailBytes = 8 << 10
	tailLines = 20
)

// tail is a writer that keeps only the end.
type tail struct {
	mu   sync.Mutex
	kept []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, data...)
	if extra := len(t.kept) - tailBytes; extra > 0 {
		t.kept, t.cut = t.kept[:copy(t.kept, t.kept[extra:])], true
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.kept)
	if t.cut {
		// The cut may have split a secret, whose second half nobody would recognise.
		_, text, _ = strings.Cut(text, "\n")
	}
	lines := strings.Split(strings.Trim(strings.ReplaceAll(ansi.Strip(text), "\r\n", "\n"), "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
