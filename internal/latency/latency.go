// Package latency makes a connection on this machine behave like a distant one, for tests and benchmarks.
package latency

import (
	"net"
	"sync"
	"time"
)

// Relay joins two connections until either closes. Each byte, and the close, takes half of roundTrip.
func Relay(a, b net.Conn, roundTrip time.Duration) {
	var directions sync.WaitGroup
	directions.Go(func() { forward(a, b, roundTrip/2) })
	directions.Go(func() { forward(b, a, roundTrip/2) })
	directions.Wait()
}

type packet struct {
	data []byte
	due  time.Time
}

func forward(from, to net.Conn, delay time.Duration) {
	inFlight := make(chan packet, 256)
	go func() {
		defer close(inFlight)
		for buffer := make([]byte, 16<<10); ; {
			n, err := from.Read(buffer)
			inFlight <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
			if err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		if len(p.data) > 0 {
			_, _ = to.Write(p.data) // the other direction sees the failure too, and closes from
		}
	}
}
