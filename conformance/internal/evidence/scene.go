package evidence

import (
	"cmp"
	"slices"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// maxExchanges bounds one finding's evidence.
const maxExchanges = 32

// Scene is the exchanges that show one finding, in the order in which they began.
type Scene struct {
	exchanges []*wire.Exchange
	decisive  []*wire.Exchange
	messages  []wire.Message
	// labels names each session ID that was issued within the scene.
	labels map[string]string
}

// NewScene gathers the decisive exchanges, what their clients did before, and the background with its clients' handshakes.
func NewScene(decisive []*wire.Exchange, messages []wire.Message, background []*wire.Exchange) *Scene {
	if len(decisive) == 0 && len(background) > 0 {
		decisive = []*wire.Exchange{slices.MaxFunc(background, wire.ByStart)}
	}
	s := &Scene{decisive: decisive[:min(len(decisive), maxExchanges/4)], messages: messages, labels: map[string]string{}}
	if len(decisive) == 0 {
		return s
	}

	// In order of worth, for where there are too many.
	wanted := slices.Clone(s.decisive)
	for _, x := range s.decisive {
		wanted = append(wanted, handshakeOf(x)...)
	}
	for _, x := range background {
		wanted = append(append(wanted, handshakeOf(x)...), x)
	}
	for _, x := range s.decisive {
		if !slices.Contains(background, x) {
			wanted = append(wanted, slices.DeleteFunc(x.Request.Trail.Exchanges(), s.isAfterwards)...)
		}
	}
	for _, x := range wanted {
		if len(s.exchanges) < maxExchanges && !slices.Contains(s.exchanges, x) {
			s.exchanges = append(s.exchanges, x)
		}
	}
	slices.SortFunc(s.exchanges, wire.ByStart)

	for _, x := range s.exchanges {
		if id := x.IssuedID(); id != "" && id != x.Request.SessionID() && s.labels[id] == "" {
			s.labels[id] = labelFor(len(s.labels))
		}
	}
	return s
}

// isAfterwards reports whether an exchange began too late to have had a part in the finding.
func (s *Scene) isAfterwards(x *wire.Exchange) bool {
	return !slices.ContainsFunc(s.decisive, func(decisive *wire.Exchange) bool {
		return wire.ByStart(x, decisive) <= 0 || !decisive.Ended() || x.StartedAt().Before(decisive.EndedAt())
	})
}

// handshakeOf is how the exchange's client got its session.
func handshakeOf(x *wire.Exchange) []*wire.Exchange {
	trail := x.Request.Trail.Exchanges()
	steps := 0
	for _, method := range []string{"initialize", "notifications/initialized"} {
		if steps < len(trail) && trail[steps].Request.RPCMethod() == method {
			steps++
		}
	}
	return trail[:steps]
}

func labelFor(n int) string {
	const letters = 26
	if n < letters {
		return string(rune('A' + n))
	}
	return labelFor(n/letters-1) + labelFor(n%letters)
}

func (s *Scene) labelOf(x *wire.Exchange) string {
	return cmp.Or(s.labels[x.Request.SessionID()], s.labels[x.IssuedID()])
}
