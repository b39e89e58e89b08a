package pipeline

import (
	"slices"

	"lakesql/exec/internal/flow"
	"lakesql/exec/internal/scan"
	"lakesql/internal/lake"
	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// A top-N that wants at most one row in so many leaves most pages of the other columns unread.
const leastRowsPerLateRow = 10_000

// topN sorts. Straight above a large table it takes two steps: it finds the
// wanted rows by the sort keys alone, and then fetches their other columns.
func (c *Compiler) topN(n *plan.Sort, d demand) flow.Stream {
	inputDemand := demand{columns: d.columns.Union(plan.Reads(n))}
	if n.Limit != plan.NoLimit && len(n.Keys) > 0 {
		inputDemand.best = &n.Keys[0]
	}
	table := c.scanToFetchLate(n, d)
	if table == nil {
		return c.sort(n, c.compile(n.Input, inputDemand), d)
	}

	lastID := slices.Max(plan.Map(n.Input.Columns(), func(column plan.Column) plan.ColumnID { return column.ID }))
	place := []plan.Column{{ID: lastID + 1, Type: types.StringType}, {ID: lastID + 2, Type: types.Int64Type}}
	placed := *table
	placed.Output = slices.Concat(table.Output, place)
	placed.Sources = slices.Concat(table.Sources, []int{lake.FileColumn, lake.PositionColumn})
	search := plan.BottomUp(n.Input, func(node plan.Node) plan.Node {
		if _, isScan := node.(*plan.Scan); isScan {
			return &placed
		}
		return node
	})
	places := demand{columns: plan.SetOf(place...)}
	found := c.sort(n, c.compile(search, demand{columns: places.columns.Union(plan.Reads(n)), best: inputDemand.best}), places)
	c.Scans[table] = append(c.Scans[table], c.Scans[&placed]...)

	output := d.columns.Keep(n.Columns())
	return flow.Stream{Columns: output, Run: func(sink flow.Sink) {
		rows := collectRows(c.Query.Compute(found, plan.Map(place, plan.Column.Ref)))
		fetched := c.sort(n, c.compile(n.Input, demand{columns: inputDemand.columns, rows: rows}), d)
		c.Query.Compute(fetched, plan.Map(output, plan.Column.Ref)).Run(sink)
	}}
}

// collectRows runs a sorted stream of files and positions.
func collectRows(places flow.Stream) scan.RowList {
	rows := scan.RowList{}
	places.Run(func(*flow.Worker) flow.Consumer {
		return func(b *vector.Batch) bool {
			for row := range b.Len {
				url := b.Columns[0].Value(row).S
				rows[url] = append(rows[url], b.Columns[1].Wide(row).Int64())
			}
			return true
		}
	})
	return rows
}

// scanToFetchLate returns the scan below a top-N, if the two steps are sound and pay.
func (c *Compiler) scanToFetchLate(n *plan.Sort, d demand) *plan.Scan {
	const mostRows = 1 << 16
	if n.Limit <= 0 || n.Limit > mostRows {
		return nil
	}
	early, all := plan.Reads(n), d.columns
	for node := plan.Node(n); ; node = plan.Inputs(node)[0] {
		if slices.ContainsFunc(plan.Exprs(node), (*plan.Expr).IsVolatile) {
			return nil
		}
		switch node := node.(type) {
		case *plan.Project:
			for _, added := range node.Added {
				if early.Has(added.ID) {
					early = early.Union(plan.Uses(added.Expr))
				}
				if all.Has(added.ID) {
					all = all.Union(plan.Uses(added.Expr))
				}
			}
		case *plan.Scan:
			early = early.Union(plan.Uses(node.Filters...))
			if len(all.Without(early).Keep(node.Output)) == 0 {
				return nil
			}
			statistics, err := node.Table.Statistics(c.Query.Context)
			if sqlerr.Check(err); statistics.Rows < float64(n.Limit*leastRowsPerLateRow) {
				return nil
			}
			return node
		default:
			if node != plan.Node(n) {
				return nil
			}
		}
	}
}

// narrow tells a scan what a top-N above it knows.
func narrow(options *scan.Options, n *plan.Scan, d demand) {
	if options.Rows = d.rows; d.rows != nil {
		options.Filters, options.Prune = nil, nil // the rows have passed them
	}
	if d.best != nil && d.best.Expr.Op == plan.OpColumn {
		if at := plan.IndexOf(n.Output, d.best.Expr.ID); at >= 0 {
			options.Preferred = &scan.Preference{Column: n.Sources[at], Greatest: d.best.Descending}
		}
	}
}
