package merge

import (
	"context"
	"fmt"
	"sync"

	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/vector"
)

// kitsAhead lets the runs be decoded while the workers are busy.
const kitsAhead = 2

// kit is a recipe with its pieces, which have the wanted columns in flat vectors.
type kit struct {
	recipe
	pieces []*vector.Batch
	// filled gets a signal for each piece that has rows, once they are in it.
	filled chan struct{}
}

// assembly reads the wanted columns of a merge into kits, for any number of workers.
// One goroutine hands out the recipes, and one for each run fills its pieces. None of them waits for a kit that a worker holds.
type assembly struct {
	merger  *Merger
	merge   *lake.Merge
	ctx     context.Context
	fail    context.CancelCauseFunc
	running sync.WaitGroup
	ready   chan *kit
	// workers is guarded by the merger's mutex.
	workers int

	mu         sync.Mutex
	all, spare []*kit
}

func (m *Merger) startAssembly(ctx context.Context, merge *lake.Merge) *assembly {
	a := &assembly{merger: m, merge: merge, ready: make(chan *kit, kitsAhead)}
	a.ctx, a.fail = context.WithCancelCause(ctx)
	orders := make([]chan *kit, len(merge.Runs))
	for run := range orders {
		orders[run] = make(chan *kit, kitsAhead)
		a.start(func() { a.fillPieces(run, orders[run]) })
	}
	a.start(func() { a.handOut(orders) })
	return a
}

func (a *assembly) start(work func()) {
	a.running.Go(func() {
		var err error
		defer func() {
			if err != nil {
				a.fail(err)
			}
		}()
		defer sqlerr.Catch(&err)
		work()
	})
}

func (a *assembly) handOut(orders []chan *kit) {
	recipes := a.merger.openRecipes(a.ctx, a.merge)
	defer recipes.close()
	for k := a.emptyKit(); recipes.next(&k.recipe); k = a.emptyKit() {
		for run, rows := range k.rows {
			if k.pieces[run].Clear(); rows > 0 {
				a.send(orders[run], k)
			}
		}
		a.send(a.ready, k)
	}
	for _, run := range orders {
		close(run)
	}
	close(a.ready)
}

func (a *assembly) send(to chan<- *kit, k *kit) {
	select {
	case to <- k:
	case <-a.ctx.Done():
		sqlerr.Throw(context.Cause(a.ctx))
	}
}

// receive returns nothing once the channel is closed. It throws.
func receive[T any](ctx context.Context, from <-chan T) (received T) {
	select {
	case received = <-from:
	case <-ctx.Done():
		sqlerr.Throw(context.Cause(ctx))
	}
	return received
}

func (a *assembly) fillPieces(run int, orders <-chan *kit) {
	var (
		files  = a.merge.Runs[run]
		source *source
		batch  *vector.Batch
		row    int
	)
	defer func() { source.close() }()
	for k := receive(a.ctx, orders); k != nil; k = receive(a.ctx, orders) {
		for piece := k.pieces[run]; piece.Len < int(k.rows[run]); {
			switch {
			case batch != nil && row < batch.Len:
				end := min(batch.Len, row+int(k.rows[run])-piece.Len)
				appendRange(piece, batch, row, end)
				row = end
			case source != nil:
				if batch, row = source.next(), 0; batch == nil {
					source.close()
					source = nil
				}
			case len(files) == 0:
				sqlerr.Throw(fmt.Errorf("the files of table %s have fewer rows than keys", a.merger.options.Table.Name()))
			default:
				source, files = openSource(a.ctx, a.merger.options, files[0], layout{columns: a.merger.columns}), files[1:]
			}
		}
		k.filled <- struct{}{}
	}
}

func (a *assembly) emptyKit() (k *kit) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if last := len(a.spare) - 1; last >= 0 {
		k, a.spare = a.spare[last], a.spare[:last]
		return k
	}
	k = &kit{filled: make(chan struct{}, len(a.merge.Runs))}
	options := a.merger.options
	for range a.merge.Runs {
		k.pieces = append(k.pieces, vector.NewBatch(layout{columns: a.merger.columns}.types(options.Table), options.Memory))
	}
	a.all = append(a.all, k)
	return k
}

// next takes back the caller's last kit, if any, and returns nil at the end. It throws.
func (a *assembly) next(used *kit) *kit {
	if used != nil {
		a.mu.Lock()
		a.spare = append(a.spare, used)
		a.mu.Unlock()
	}
	k := receive(a.ctx, a.ready)
	for run := 0; k != nil && run < len(k.rows); run++ {
		if k.rows[run] > 0 {
			receive(a.ctx, k.filled)
		}
	}
	return k
}

// close is for after the last worker has left.
func (a *assembly) close() {
	a.fail(nil)
	a.running.Wait()
	for _, k := range a.all {
		for _, piece := range k.pieces {
			piece.Free()
		}
	}
}
