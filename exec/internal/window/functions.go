package window

import (
	"sort"

	"lakesql/exec/internal/aggregate"
	"lakesql/internal/plan"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// span is the rows from start up to end.
type span struct{ start, end int }

// rowSet is one partition within sorted rows.
type rowSet struct {
	*window
	rows *vector.Batch
	span
	peers []span // the runs of rows that sort together
}

func (p *rowSet) findPeers() {
	p.peers = p.peers[:0]
	for start := p.start; start < p.end; start = p.peers[len(p.peers)-1].end {
		p.peers = append(p.peers, span{start, endOfRun(p.rows, p.order, start, p.end)})
	}
}

func (p *rowSet) compute(c *call, out *vector.Vector) {
	if c.Function == plan.OverFrame {
		p.aggregate(c, out)
		return
	}
	size := p.end - p.start
	for run, peers := range p.peers {
		for row := peers.start; row < peers.end; row++ {
			switch c.Function {
			case plan.RowNumber:
				out.I64[row] = int64(row - p.start + 1)
			case plan.Rank:
				out.I64[row] = int64(peers.start - p.start + 1)
			case plan.DenseRank:
				out.I64[row] = int64(run + 1)
			case plan.PercentRank:
				out.F64[row] = float64(peers.start-p.start) / float64(max(size-1, 1))
			case plan.CumeDist:
				out.F64[row] = float64(peers.end-p.start) / float64(size)
			case plan.Ntile:
				out.I64[row] = bucket(int64(row-p.start), int64(size), c.N)
			default:
				p.pickValue(c, out, row, peers)
			}
		}
	}
}

// bucket numbers rows from 1 so that bucket sizes differ by at most one, the larger first.
func bucket(row, rows, buckets int64) int64 {
	small, larger := rows/buckets, rows%buckets
	if row < larger*(small+1) {
		return row/(small+1) + 1
	}
	return (row-larger)/small + 1
}

// pickValue computes the functions that copy the value of another row.
func (p *rowSet) pickValue(c *call, out *vector.Vector, row int, peers span) {
	within, source := p.span, row+int(c.N)
	if c.Function != plan.Shifted {
		within = p.frame(c, row, peers)
		if source = within.end - 1; c.Function == plan.NthValue {
			source = within.start + int(c.N) - 1
		}
	}
	switch {
	case source >= within.start && source < within.end:
		copyValue(out, row, p.rows.Columns[c.args[0]], source)
	case c.Function == plan.Shifted:
		copyValue(out, row, p.rows.Columns[c.args[1]], row)
	default:
		out.SetNull(row)
	}
}

func copyValue(out *vector.Vector, row int, from *vector.Vector, source int) {
	if out.Physical == types.Bytes && !from.IsNull(source) {
		out.SetBytes(row, from.Bytes(source))
	} else {
		out.SetValue(row, from.Value(source))
	}
}

// frame returns a row's frame. Neither end moves back from one row to the next.
func (p *rowSet) frame(c *call, row int, peers span) span {
	start := p.bound(c.Frame.Start, c.start, row, peers, 0)
	return span{start, max(start, p.bound(c.Frame.End, c.end, row, peers, 1))}
}

// bound returns the first row at a bound or, where after is 1, the first beyond it.
func (p *rowSet) bound(bound plan.FrameBound, valueColumn, row int, peers span, after int) int {
	switch {
	case bound.Kind == plan.Unbounded:
		return [...]int{p.start, p.end}[after]
	case bound.Kind == plan.RowOffset:
		return min(max(row+int(bound.Rows)+after, p.start), p.end)
	case bound.Kind == plan.Peers || p.rows.Columns[valueColumn].IsNull(row):
		return [...]int{peers.start, peers.end}[after]
	}
	key, value := p.rows.Columns[p.order[0]], p.rows.Columns[valueColumn]
	return p.start + sort.Search(p.end-p.start, func(i int) bool {
		return aggregate.CompareByKey(p.node.Order[0], key, p.start+i, value, row) >= after
	})
}
