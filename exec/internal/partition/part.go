package partition

import (
	"lakesql/exec/internal/flow"
	"lakesql/exec/internal/spill"
	"lakesql/internal/vector"
)

// Part is the rows of one partition.
type Part struct {
	store  *Store
	chunks []*chunk
}

// Part returns a partition.
func (s *Store) Part(index int) Part {
	p := Part{store: s}
	for i := range s.writers {
		p.chunks = append(p.chunks, s.writers[i].parts[index]...)
	}
	return p
}

// Size returns the number of rows, the memory that all of them take, and how
// much of that is on disk.
func (p Part) Size() (rows int, bytes, spilledBytes int64) {
	for _, c := range p.chunks {
		if c.rows == nil {
			rows, spilledBytes = rows+c.block.Rows, spilledBytes+int64(c.block.SizeBytes)
		} else {
			rows, bytes = rows+c.rows.Len, bytes+c.rows.SizeBytes()
		}
	}
	return rows, bytes + spilledBytes, spilledBytes
}

func (p Part) read(c *chunk, reader *spill.Reader) *vector.Batch {
	p.store.query.CheckCancel()
	if c.rows != nil {
		return c.rows
	}
	return reader.Read(p.store.file, c.block)
}

// Drain hands the rows to visit on the calling worker, and frees them as it goes.
func (p Part) Drain(visit func(b *vector.Batch)) {
	reader := &spill.Reader{Memory: p.store.query.Memory}
	defer reader.Free()
	for _, c := range p.chunks {
		visit(p.read(c, reader))
		c.free()
	}
}

// Run pushes the rows into sink on all workers. It may be called again.
func (p Part) Run(sink flow.Sink) {
	const chunksPerTask = 8
	q := p.store.query
	readers := make([]spill.Reader, q.Workers())
	q.Share((len(p.chunks)+chunksPerTask-1)/chunksPerTask, func(w *flow.Worker) func(int) bool {
		next := sink(w)
		readers[w.Index].Memory = q.Memory
		return func(task int) bool {
			for _, c := range p.chunks[task*chunksPerTask : min((task+1)*chunksPerTask, len(p.chunks))] {
				if !next(p.read(c, &readers[w.Index])) {
					return false
				}
			}
			return true
		}
	})
	for i := range readers {
		readers[i].Free()
	}
}

// Concatenate moves the rows into one flat batch. The workers take a column each.
func (p Part) Concatenate() *vector.Batch {
	const leastSharedBytes = 1 << 20 // less is copied before a second worker has woken
	q := p.store.query
	rows, bytes, spilledBytes := p.Size()
	all := vector.NewBatch(p.store.types, q.Memory)
	if spilledBytes > 0 || bytes < leastSharedBytes {
		q.Parallel(1, func(*flow.Worker) {
			for _, column := range all.Columns {
				column.Reserve(rows)
			}
			p.Drain(all.Append)
		})
		return all
	}
	q.Share(len(all.Columns), func(*flow.Worker) func(int) bool {
		return func(column int) bool {
			all.Columns[column].Reserve(rows)
			for _, c := range p.chunks {
				all.Columns[column].Append(c.rows.Columns[column])
				c.rows.Columns[column].Free()
			}
			return true
		}
	})
	all.Len = rows
	p.Free()
	return all
}

// Free gives back the memory of the rows.
func (p Part) Free() {
	for _, c := range p.chunks {
		c.free()
	}
}

func (c *chunk) free() {
	if c.rows != nil {
		c.rows.Free()
	}
}
