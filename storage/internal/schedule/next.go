package schedule

import (
	"context"
	"math"
	"slices"
	"time"
)

// Next returns a block that has arrived, or nil at the end. The caller must Release it.
func (s *Stream) Next(ctx context.Context) (*Block, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if b, ready, err := s.TryNext(); ready {
		return b, err
	}
	b, err := s.await(ctx)
	if b == nil {
		return nil, err
	}
	return s.handOver(b)
}

// TryNext is Next, except that it returns ready false where Next would wait
// for Prepare or for the network.
func (s *Stream) TryNext() (block *Block, ready bool, err error) {
	c := s.scheduler
	c.backend.Retrieve()
	c.mu.Lock()
	block, ready, err = s.take()
	c.mu.Unlock()
	if block != nil {
		block, err = s.handOver(block)
	}
	return block, ready, err
}

func (s *Stream) await(ctx context.Context) (*Block, error) {
	c := s.scheduler
	defer context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		s.arrived.Broadcast()
	})()
	c.mu.Lock()
	defer c.mu.Unlock()
	s.waiters++
	defer func() { s.waiters-- }()
	s.roomMade.Signal()
	for {
		if b, ready, err := s.take(); ready {
			return b, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		s.arrived.Wait()
	}
}

// take removes the oldest block that a reader may have.
func (s *Stream) take() (b *Block, ready bool, err error) {
	if !s.wanted {
		s.wanted = true
		s.roomMade.Signal()
	}
	if s.err != nil || s.exhausted && len(s.ahead) == 0 {
		return nil, true, s.err
	}
	at := slices.IndexFunc(s.ahead, func(b *Block) bool { return b.bundle.missing == 0 })
	if at < 0 || s.options.Ordered && at > 0 {
		return nil, false, nil
	}
	b = s.ahead[at]
	s.ahead = slices.Delete(s.ahead, at, at+1)
	s.taken++
	if b.bundle.onDemand {
		s.localBlocks--
	} else {
		s.charge(load{aheadBytes: -b.sizeBytes})
		s.scheduler.rebalance()
	}
	if s.exhausted && len(s.ahead) == 0 {
		s.arrived.Broadcast()
	} else if s.pending == nil {
		s.roomMade.Signal()
	}
	return b, true, nil
}

// handOver charges the block to the reader. A local or cached one is read
// here, so that its bytes are in the cache of the core that decodes them.
func (s *Stream) handOver(b *Block) (*Block, error) {
	if account := s.options.Memory; account != nil {
		if err := account.Grow(b.sizeBytes); err != nil {
			b.recycle()
			s.fail(err)
			return nil, err
		}
	}
	b.takenAt = time.Now()
	if err := s.readOnDemand(b.bundle); err != nil {
		b.Release()
		s.fail(err)
		return nil, err
	}
	return b, nil
}

func (s *Stream) readOnDemand(u *bundle) error {
	if !u.onDemand {
		return nil
	}
	switch pieces := u.allocate(s.scheduler.buffers, math.MaxInt64); {
	case len(pieces) == 0:
		return nil
	case u.remote != nil:
		return fetchAll(s.ctx, u.remote, pieces)
	default:
		return s.scheduler.backend.Read(s.ctx, u.object(), pieces)
	}
}
