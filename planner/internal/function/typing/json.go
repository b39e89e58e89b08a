package typing

import (
	"lakesql/internal/jsontext"
	"lakesql/internal/plan"
	"lakesql/internal/types"
	"lakesql/planner/internal/function/kernel"
)

// JSONValue returns e as a JSON value. Text becomes a JSON string, and isn't parsed.
func (b *Builder) JSONValue(e *plan.Expr) *plan.Expr {
	if e.Type.Kind != types.String && e.Type.Kind != types.Binary {
		return b.Convert(e, types.JSONType)
	}
	return b.Apply("json_string", types.JSONType, kernel.Rows(func(r *kernel.Row) {
		r.SetBuffer(jsontext.AppendValue(r.Buffer(), types.Value{Type: r.Type(0), S: r.Text(0)}))
	}), e)
}

// jsonKey returns bytes that are ordered as JSON values are.
func (b *Builder) jsonKey(e *plan.Expr) *plan.Expr {
	return b.Apply("json_key", types.BinaryType, kernel.Rows(func(r *kernel.Row) {
		r.SetBuffer(jsontext.AppendSortKey(r.Buffer(), r.Text(0)))
	}), b.JSONValue(e))
}
