package window

import (
	"strings"

	"lakesql/exec/internal/flow"
	"lakesql/exec/internal/spill"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// pages hold rows in order, in memory while there is some and otherwise on
// disk. Every page but the last has BatchRows rows.
type pages struct {
	query   *flow.Query
	types   []types.Type
	all     []page
	rows    int
	file    *spill.File
	cursors []*cursor
}

type page struct {
	rows  *vector.Batch // nil once it is on disk
	block spill.Block
}

func (p *pages) add(b *vector.Batch) {
	q := p.query
	for from := 0; from < b.Len; {
		if p.rows%q.BatchRows == 0 {
			p.all = append(p.all, page{rows: vector.NewBatch(p.types, q.Memory)})
		}
		last := &p.all[len(p.all)-1]
		count := min(b.Len-from, q.BatchRows-last.rows.Len)
		for i, column := range last.rows.Columns {
			column.AppendRange(b.Columns[i], from, from+count)
		}
		from, p.rows, last.rows.Len = from+count, p.rows+count, last.rows.Len+count
		if last.rows.Len == q.BatchRows && q.MemoryShort(0) {
			p.spill(last)
		}
	}
}

func (p *pages) spill(full *page) {
	if p.query.CheckCancel(); p.file == nil {
		p.file = spill.Create(p.query.SpillDir)
	}
	full.block = p.file.Write(full.rows, p.query.Memory)
	full.rows.Free()
	full.rows = nil
}

func (p *pages) close() {
	for _, c := range p.cursors {
		c.reader.Free()
	}
	for _, held := range p.all {
		if held.rows != nil {
			held.rows.Free()
		}
	}
	if p.file != nil {
		p.file.Close()
	}
}

// cursor reaches any row, and is fast while it stays in one page. What it
// returns is valid until it moves.
type cursor struct {
	pages *pages
	span
	columns []*vector.Vector
	reader  spill.Reader
}

func (p *pages) newCursor() *cursor {
	c := &cursor{pages: p, reader: spill.Reader{Memory: p.query.Memory}}
	p.cursors = append(p.cursors, c)
	return c
}

// at returns the vector that holds a column of a row, and the row's place in it.
func (c *cursor) at(column, row int) (*vector.Vector, int) {
	if row < c.start || row >= c.end {
		c.moveTo(row)
	}
	return c.columns[column], row - c.start
}

func (c *cursor) moveTo(row int) {
	q := c.pages.query
	q.CheckCancel()
	held := c.pages.all[row/q.BatchRows]
	rows := held.rows
	if rows == nil {
		rows = c.reader.Read(c.pages.file, held.block)
	}
	c.start = row - row%q.BatchRows
	c.end, c.columns = c.start+rows.Len, rows.Columns
}

// lastingText is Text for a string that must outlive the cursors' moves.
func (p *pages) lastingText(v *vector.Vector, row int) string {
	if p.file != nil {
		return strings.Clone(v.Text(row))
	}
	return v.Text(row)
}
