package checks

import (
	"maps"
	"slices"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

const (
	specNegotiation = "basic/lifecycle#version-negotiation"
	// versionThatNeverWas is well-formed, and older than any real one.
	versionThatNeverWas = "2000-01-01"
	// versionYetToCome is what a client from after the server's time asks for.
	versionYetToCome = "2999-01-01"
)

var madeUpVersions = []string{versionThatNeverWas, versionYetToCome}

// negotiation asks for the made-up versions, for each real one, and for any other that the server names.
var negotiation = &Scenario[map[string]*wire.Exchange]{
	Sessions: 1,
	Run: func(t *T) map[string]*wire.Exchange {
		if versionIn(t.Greeting) == "" {
			t.Blockedf("init.result-shape", "the initialize result names no version")
		}
		replies := map[string]*wire.Exchange{}
		ask := func(version string) *wire.Exchange {
			if version != "" && replies[version] == nil {
				replies[version] = t.AgainIfLost(func() *wire.Exchange {
					s := t.Client()
					x := s.Initialize(WithVersion(version))
					leave(t, s)
					return x
				})
			}
			return replies[version]
		}
		for _, version := range slices.Concat(madeUpVersions, Handshake) {
			ask(versionIn(ask(version)))
		}
		return replies
	},
}

var negotiationChecks = []*Check{
	{
		ID: "init.version-echo", Level: Must, Revisions: Handshake, Once: true, Uses: negotiation,
		Title:  "A supported version comes back unchanged",
		Spec:   specNegotiation,
		Method: "Asks, in a new initialize, for each version that the server has named in a result. The same one must come back.",
		Why:    "A client disconnects when it is offered a version that it does not speak, even though the two had one in common.",
		Legal:  "No revision has to be supported, so a counter-offer to a version that the server never named passes.",
		Fix:    "Return the client's protocolVersion whenever it is in your list of supported versions, and offer only versions from that list.",
		Run: func(t *T) {
			replies := negotiation.Of(t)
			if !slices.ContainsFunc(slices.Collect(maps.Values(replies)), (*wire.Exchange).Served) {
				requireServed(t, replies[t.Revision])
			}
			for _, asked := range slices.Sorted(maps.Keys(replies)) {
				named := versionIn(replies[asked])
				again := replies[named]
				if again == nil || versionIn(again) == named {
					continue
				}
				got := again.String()
				if again.Served() {
					got = "version " + wire.Quote(versionIn(again))
				}
				t.Cite(replies[asked], again).Flagf("the server offers version %s, yet initialize for it got %s", wire.Quote(named), got)
			}
		},
	},
	{
		ID: "init.version-counter-offer", Level: Must, Revisions: Handshake, Once: true, Uses: negotiation,
		Title:  "An unknown version draws a counter-offer",
		Spec:   specNegotiation,
		Method: "Sends initialize for the versions " + versionThatNeverWas + " and " + versionYetToCome + ", which do not exist. Each result must name another.",
		Why:    "This is how a newer client learns which version to fall back on. An echo makes it use features that the server lacks.",
		Legal:  "Error -32602 with data.supported draws only advice, since the specification shows it as an example. Any other refusal is a warning.",
		Fix:    "When the version asked for is not in your list, return a normal result with the newest one that is.",
		Run: func(t *T) {
			replies := negotiation.Of(t)
			for _, version := range madeUpVersions {
				x, what := replies[version], "initialize for version "+version
				if !x.Served() {
					requireServed(t, replies[t.Revision])
				}
				switch t.Cite(x); {
				case versionIn(x) == version:
					t.Flagf("%s got that version back, want one that exists", what)
				case x.Served() && versionIn(x) != "":
				case BeHandled.With(HaveErrorCode(-32602)).Holds(x) && x.Response().Get("error.data.supported").IsArray():
					t.Advisef("%s got %v and a list of versions; a result with another version would let the client go on without a second try", what, x)
				case BeHandled.Holds(x) && BeRefused.Or(BeAnError).Holds(x):
					t.Warnf("%s got %v, want a result with another version", what, x)
				default:
					t.Flagf("%s got %v, want a result with another version", what, x)
				}
			}
		},
	},
	{
		ID: "init.counter-offer-latest", Level: Should, Revisions: Handshake, Once: true, Uses: negotiation,
		Title:  "The counter-offer is the newest version that the server speaks",
		Spec:   specNegotiation,
		Method: "Compares the counter-offers to an older and a newer unknown version with the versions that the server accepts. None should be newer.",
		Why:    "A client from after the server's time would be held to an older protocol than the two have in common.",
		Legal:  "Only revisions with a handshake count, so a server of both eras rightly offers " + November2025 + ".",
		Fix:    "Fall back on the newest of your supported versions, not on the first or on a constant.",
		Run: func(t *T) {
			replies := negotiation.Of(t)
			countered := slices.DeleteFunc(slices.Clone(madeUpVersions), func(asked string) bool {
				return versionIn(replies[asked]) == "" || versionIn(replies[asked]) == asked
			})
			if len(countered) == 0 {
				t.Skipf("the server makes no counter-offer")
			}
			for _, asked := range countered {
				offer := versionIn(replies[asked])
				for _, version := range slices.Backward(Handshake) {
					if version > offer && versionIn(replies[version]) == version {
						t.Cite(replies[version], replies[asked]).Flagf("the unknown version %s drew the offer %s, want %s, which the server also accepts", asked, wire.Quote(offer), version)
					}
				}
			}
		},
	},
}
