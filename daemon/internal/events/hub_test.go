package events

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/spvd/spvd/client"
)

func publish(h *Hub, count int) {
	for i := range count {
		h.Publish(client.Event{Type: client.Updated, Path: strconv.Itoa(i)})
	}
}

func TestWholeBacklogComesInOrder(t *testing.T) {
	h := NewHub()
	publish(h, 100)
	position := h.Position()
	publish(h, Backlog)
	for count := 0; count < Backlog; {
		batch, err := h.After(t.Context(), position)
		if err != nil {
			t.Fatal(err)
		}
		for _, event := range batch {
			if event.Seq != position+1 || event.Path != strconv.Itoa(count) {
				t.Fatalf("event %d after %d is %+v", count, position, event)
			}
			position++
			count++
		}
	}
}

func TestUnknownPositionsGiveAResync(t *testing.T) {
	earlier := NewHub()
	publish(earlier, 3)
	time.Sleep(20 * time.Millisecond)
	restarted, overrun := NewHub(), NewHub()
	publish(restarted, 10)
	start := overrun.Position()
	publish(overrun, Backlog+1)
	for name, test := range map[string]struct {
		hub      *Hub
		position uint64
	}{
		"of an earlier daemon": {restarted, earlier.Position()},
		"in the future":        {restarted, restarted.Position() + 1},
		"zero":                 {restarted, 0},
		"too far behind":       {overrun, start},
	} {
		batch, err := test.hub.After(t.Context(), test.position)
		if err != nil || len(batch) != 1 || batch[0].Type != client.Resync || batch[0].Seq != test.hub.Position() {
			t.Errorf("%s: got %+v, %v", name, batch, err)
		}
	}
}

func TestAfterWaits(t *testing.T) {
	h := NewHub()
	position := h.Position()
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := h.After(ctx, position); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with no event: %v", err)
	}
	time.AfterFunc(time.Millisecond, func() { publish(h, 1) })
	if batch, err := h.After(t.Context(), position); err != nil || len(batch) != 1 {
		t.Errorf("got %+v, %v", batch, err)
	}
}
