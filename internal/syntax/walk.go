// Package syntax walks the syntax trees of vitess's parser, for the server and the planner.
package syntax

import (
	"reflect"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"
)

// Walk calls visit for each pointer in a syntax tree, parents first, and goes
// below those for which it returns true. It works by reflection, because
// vitess's own walk leaves out children, such as the WITH and ORDER BY of a UNION.
func Walk(tree any, visit func(node any) bool) {
	walk(reflect.ValueOf(tree), func(slot reflect.Value) bool {
		return slot.Kind() != reflect.Pointer || visit(slot.Interface())
	})
}

// Replace changes, in place, each expression below tree for which replace
// returns another. It doesn't go below one for which replace returns anything but nil.
func Replace(tree any, replace func(ast.Expr) ast.Expr) {
	walk(reflect.ValueOf(tree), func(slot reflect.Value) bool {
		if slot.Type() != reflect.TypeFor[ast.Expr]() || !slot.CanSet() {
			return true
		}
		replacement := replace(slot.Interface().(ast.Expr))
		if replacement != nil {
			slot.Set(reflect.ValueOf(replacement))
		}
		return replacement == nil
	})
}

func walk(value reflect.Value, visit func(slot reflect.Value) bool) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !value.IsNil() && value.CanInterface() && visit(value) {
			walk(value.Elem(), visit)
		}
	case reflect.Struct:
		for i := range value.NumField() {
			walk(value.Field(i), visit)
		}
	case reflect.Slice:
		if value.Type().Elem().Kind() != reflect.Uint8 {
			for i := range value.Len() {
				walk(value.Index(i), visit)
			}
		}
	}
}
