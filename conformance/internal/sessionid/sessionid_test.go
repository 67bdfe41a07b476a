package sessionid

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
)

// issuer is the state from which a server makes its next ID.
type issuer struct {
	source *rand.ChaCha8
	*rand.Rand
	count int
	now   time.Time
}

func (i *issuer) bytes(n int) []byte {
	b := make([]byte, n)
	_, _ = i.source.Read(b) // never fails
	return b
}

func (i *issuer) hex(n int) string    { return hex.EncodeToString(i.bytes(n)) }
func (i *issuer) base64(n int) string { return base64.RawURLEncoding.EncodeToString(i.bytes(n)) }
func (i *issuer) uuid() string        { return uuid.Must(uuid.NewRandomFromReader(i.source)).String() }

var crockford = base32.NewEncoding("0123456789ABCDEFGHJKMNPQRSTVWXYZ").WithPadding(base32.NoPadding)

type scheme struct {
	name string
	next func(i *issuer) string
	// form is what a server might demand of an ID before it looks it up.
	form   string
	signed bool
}

const uuid4 = `[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`

var strong = []scheme{
	{"hex of 256 bits", func(i *issuer) string { return i.hex(32) }, `[0-9a-f]{64}`, false},
	{"hex of 96 bits in capitals", func(i *issuer) string { return fmt.Sprintf("%X", i.bytes(12)) }, `[0-9A-F]{24}`, false},
	{"UUIDv4", (*issuer).uuid, uuid4, false},
	{"UUIDv4 with a prefix", func(i *issuer) string { return "mcp-session-" + i.uuid() }, `mcp-session-` + uuid4, false},
	{"UUIDv7", func(i *issuer) string {
		clock := fmt.Sprintf("%012x", i.now.UnixMilli())
		return clock[:8] + "-" + clock[8:] + "-7" + i.uuid()[15:]
	}, `[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`, false},
	{"ULID", func(i *issuer) string {
		return fmt.Sprintf("01K%07d", i.now.UnixMilli()%1e7) + crockford.EncodeToString(i.bytes(10))
	}, `01K[0-9A-HJKMNP-TV-Z]{23}`, false},
	{"base64url", func(i *issuer) string { return i.base64(16) }, `[\w-]{21}[AQgw]`, false},
	{"padded base64", func(i *issuer) string { return base64.StdEncoding.EncodeToString(i.bytes(16)) }, `[0-9A-Za-z+/]{21}[AQgw]==`, false},
	{"base32", func(i *issuer) string { return base32.StdEncoding.EncodeToString(i.bytes(20)) }, `[A-Z2-7]{32}`, false},
	{"a prefix and a suffix", func(i *issuer) string { return "sess_" + i.hex(16) + ".eu-west-1" }, `sess_[0-9a-f]{32}\.eu-west-1`, false},
	{"a clock and 128 bits", func(i *issuer) string { return fmt.Sprint(i.now.UnixMilli(), "-", i.hex(16)) }, `\d{13}-[0-9a-f]{32}`, false},
	{"30 decimal digits", func(i *issuer) string { return fmt.Sprintf("%015d%015d", i.Int64N(1e15), i.Int64N(1e15)) }, `\d{30}`, false},
	{"JWT", func(i *issuer) string {
		return "eyJhbGciOiJIUzI1NiJ9." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"n":%d}`, i.count)) + "." + i.base64(32)
	}, `eyJhbGciOiJIUzI1NiJ9\.eyJuIj[\w-]+\.[\w-]{43}`, true},
	{"a signed cookie", func(i *issuer) string { return "s:" + i.hex(8) + "." + i.base64(32) }, `s:\w{16}\.[\w-]{43}`, true},
}

// guessable IDs vary so little that a lookalike might be real.
var guessable = []scheme{
	{name: "a counter", next: func(i *issuer) string { return strconv.Itoa(i.count) }},
	{name: "a counter with a long prefix", next: func(i *issuer) string { return fmt.Sprint("a-very-long-server-name-session-", i.count) }},
	{name: "a counter dressed as a UUID", next: func(i *issuer) string { return fmt.Sprintf("00000000-0000-4000-8000-%012x", i.count) }},
	{name: "milliseconds", next: func(i *issuer) string { return strconv.FormatInt(i.now.UnixMilli(), 10) }},
	{name: "nanoseconds in base 36", next: func(i *issuer) string { return strconv.FormatInt(i.now.UnixNano(), 36) }},
	{name: "a date", next: func(i *issuer) string { return i.now.Format(time.RFC3339Nano) }},
	{name: "a counter in base64", next: func(i *issuer) string {
		return base64.StdEncoding.EncodeToString(fmt.Append(nil, "the session numbered ", i.count))
	}},
	{name: "32 random bits", next: func(i *issuer) string { return i.hex(4) }},
	{name: "a constant", next: func(*issuer) string { return "0123456789abcdef0123456789abcdef" }},
}

var weak = append([]scheme{
	{name: "nanoseconds and a counter", next: func(i *issuer) string { return fmt.Sprint(i.now.UnixNano(), "_", i.count) }},
	{name: "UUIDv1", next: func(i *issuer) string {
		ticks := fmt.Sprintf("%015x", i.now.UnixNano()/100)
		return ticks[7:] + "-" + ticks[3:7] + "-1" + ticks[:3] + "-9c41-0242ac120002"
	}},
	{name: "an ObjectId", next: func(i *issuer) string { return fmt.Sprintf("%08x5f3a9c01be%06x", i.now.Unix(), i.count) }},
	{name: "a clock and a JavaScript random number", next: func(i *issuer) string {
		return fmt.Sprint(i.now.UnixMilli(), "-", strconv.FormatUint(i.Uint64(), 36)[1:10])
	}},
	{name: "56 random bits", next: func(i *issuer) string { return i.hex(7) }},
}, guessable...)

// eachSample calls test with many seeded runs of each scheme's IDs, issued up to 100 ms apart and with others in between.
func eachSample(t *testing.T, schemes []scheme, test func(t *testing.T, s scheme, ids []string, random *rand.Rand)) {
	for _, s := range schemes {
		t.Run(s.name, func(t *testing.T) {
			for seed := range 150 {
				source := rand.NewChaCha8([32]byte{byte(seed)})
				i := &issuer{source: source, Rand: rand.New(source)}
				i.count, i.now = i.IntN(2000), time.Unix(1_790_000_000+i.Int64N(1e7), 0).UTC()
				ids := make([]string, EnoughSamples)
				for n := range ids {
					i.count, i.now = i.count+1+i.IntN(20), i.now.Add(time.Duration(i.Int64N(1e8)))
					ids[n] = s.next(i)
				}
				test(t, s, ids, i.Rand)
			}
		})
	}
}

func TestStrongIDsHaveRoom(t *testing.T) {
	atTheFloor := []scheme{
		{name: "hex of 64 bits", next: func(i *issuer) string { return i.hex(8) }},
		{name: "base64 of 64 bits", next: func(i *issuer) string { return i.base64(8) }},
	}
	eachSample(t, append(atTheFloor, strong...), func(t *testing.T, _ scheme, ids []string, _ *rand.Rand) {
		if room := Room(ids); room < 64 {
			t.Fatalf("%q have room for %.0f bits", ids, room)
		}
	})
}

func TestWeakIDsLackRoom(t *testing.T) {
	eachSample(t, weak, func(t *testing.T, _ scheme, ids []string, _ *rand.Rand) {
		if room := Room(ids); room >= 64 {
			t.Fatalf("%q have room for %.0f bits", ids, room)
		}
	})
}

func TestALookalikeKeepsTheFormAndIsNew(t *testing.T) {
	forms := map[string]*regexp.Regexp{}
	for _, s := range strong {
		forms[s.name] = regexp.MustCompile("^" + s.form + "$")
	}
	eachSample(t, strong, func(t *testing.T, s scheme, ids []string, random *rand.Rand) {
		made, safe := Lookalike(ids[0], ids[1], random)
		if !safe || made == ids[0] || len(made) != len(ids[0]) || !forms[s.name].MatchString(made) {
			t.Fatalf("from %q came %q, safe: %v", ids[:2], made, safe)
		}
		if signed := MayBeSigned(ids[0], ids[1]); signed != s.signed {
			t.Fatalf("%q signed: %v", ids[:2], signed)
		}
	})
}

func TestGuessableIDsHaveNoSafeLookalike(t *testing.T) {
	eachSample(t, guessable, func(t *testing.T, _ scheme, ids []string, random *rand.Rand) {
		if made, safe := Lookalike(ids[0], ids[1], random); safe {
			t.Fatalf("from %q came %q", ids[:2], made)
		}
	})
}

func FuzzAnyIDs(f *testing.F) {
	f.Add("a", "aa", "")
	f.Add("eyJa.b.", "eyJa.c.", "-")
	f.Add("1-2", "1--2", "\xff")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		if made, _ := Lookalike(a, b, rand.New(rand.NewPCG(1, 2))); len(made) != len(a) {
			t.Errorf("from %q came %q", a, made)
		}
		MayBeSigned(a, b)
		if room := Room([]string{a, b, c}); room < 0 || room > float64(7*(len(a)+len(b)+len(c))) {
			t.Errorf("room for %v bits", room)
		}
	})
}
