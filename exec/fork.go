package exec

import "lakesql/exec/internal/flow"

// Fork returns an engine with the same budget and caches, and with workers of
// its own. So its queries can pause without holding up those of e.
func (e *Engine) Fork(workers int) *Engine {
	fork := *e
	fork.pool = flow.NewPool(workers)
	return &fork
}
