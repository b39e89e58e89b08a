package govern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/semaphore"

	"lakesql/catalog"
	"lakesql/exec"
	"lakesql/govern/internal/argument"
	"lakesql/govern/internal/compact"
	"lakesql/internal/lake"
	"lakesql/internal/plan"
)

// A larger group keeps at least two workers busy by itself, so more of them at once would only take more memory.
const largeGroupBytes = 16 << 20

// compaction is one attempt of rewrite_data_files.
type compaction struct {
	*job
	rewriter *compact.Rewriter
	// isTableOrder says that the new files are in the table's sort order.
	isTableOrder bool

	rewritten, added, rewrittenBytes, failed, removedDeletes int64
}

func (j *job) rewriteDataFiles() error {
	return j.persist(func() error {
		c := &compaction{job: j}
		groups, err := c.plan()
		if err != nil {
			return err
		} else if j.dryRun {
			return c.list(groups)
		} else if err := c.run(groups); err != nil {
			return err
		}
		j.addRow(c.rewritten, c.added, c.rewrittenBytes, c.failed, c.removedDeletes)
		return nil
	})
}

// rules returns the options that pick files, where the table's property holds their target size.
func (j *job) rules(targetProperty string, targetBytes int64) (compact.Rules, error) {
	if set, err := strconv.ParseInt(j.table.Properties()[targetProperty], 10, 64); err == nil && set > 0 {
		targetBytes = set
	}
	r := compact.DefaultRules(j.args.Int("target-file-size-bytes", targetBytes), int(j.args.Int("output-spec-id", int64(j.table.SpecID()))))
	r.MinBytes, r.MaxBytes = j.args.Int("min-file-size-bytes", r.MinBytes), j.args.Int("max-file-size-bytes", r.MaxBytes)
	r.MaxGroupBytes = j.args.Int("max-file-group-size-bytes", r.MaxGroupBytes)
	r.MinFiles, r.MaxFiles = int(j.args.Int("min-input-files", int64(r.MinFiles))), int(j.args.Int("max-files-to-rewrite", int64(r.MaxFiles)))
	r.DeleteFiles, r.DeleteShare = int(j.args.Int("delete-file-threshold", int64(r.DeleteFiles))), j.args.Share("delete-ratio-threshold", r.DeleteShare)
	r.All, r.JobOrder, r.ColdFolder = j.args.Flag("rewrite-all", false), j.args.Text("rewrite-job-order"), j.table.ColdFolder()
	if r.MinBytes >= r.TargetBytes || r.MaxBytes < r.TargetBytes {
		return r, argument.Errorf("target-file-size-bytes (%d) must lie between min-file-size-bytes (%d) and max-file-size-bytes (%d)", r.TargetBytes, r.MinBytes, r.MaxBytes)
	}
	return r, nil
}

func (j *job) dataRules() (compact.Rules, error) {
	return j.rules("write.target-file-size-bytes", 512<<20)
}

func (c *compaction) plan() ([]*compact.Group, error) {
	c.stage("planning", 0)
	r := &compact.Rewriter{
		Engine: c.Engine, Budget: c.Budget, Write: exec.WriteOptions{Store: c.Store, Workers: c.Workers, SpillDir: c.SpillDir},
		Table: c.table, Version: catalog.Version{Ref: c.args.Text("branch")}, Verify: c.args.Flag("verify", true),
	}
	c.rewriter = r
	filter, err := c.filter()
	if err != nil {
		return nil, err
	} else if err := c.checkBranch(r.Version.Ref); err != nil {
		return nil, err
	} else if r.Rules, err = c.dataRules(); err != nil {
		return nil, err
	} else if r.Order, err = c.order(); err != nil {
		return nil, err
	}
	files, err := c.table.DataFiles(c.ctx, r.Version, filter)
	if err != nil {
		return nil, err
	}
	if b := c.session.background; b != nil && b.files != nil {
		files = slices.DeleteFunc(files, func(file *catalog.File) bool { return !b.files[file.URL] })
	}
	groups := compact.Plan(c.table, files, r.Rules, r.Order)
	if len(groups) == 0 && len(files) > 0 && (c.args.Has("sort_order") || c.args.Text("strategy") == "sort") {
		c.warn("nothing was sorted, since no files are too many, too small or too large; options => map('rewrite-all', 'true') sorts them all the same")
	}
	return groups, nil
}

// checkBranch refuses a tag now, as the commit would after all the work.
func (c *compaction) checkBranch(name string) error {
	if name == "" {
		return nil
	}
	tx, err := c.table.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback(c.ctx)
	return tx.DropFiles(c.ctx, name, nil)
}

// order returns the one that was asked for. As in Spark, even binpack keeps to the table's.
func (c *compaction) order() (order compact.Order, err error) {
	spec, err := c.table.WriteSpec(c.rewriter.Rules.SpecID, "")
	switch strategy := c.args.Text("strategy"); {
	case err != nil:
	case c.args.Has("sort_order") && strategy == "binpack":
		err = argument.Errorf("a sort_order needs strategy => 'sort'")
	case c.args.Has("sort_order"):
		order, err = compact.ParseOrder(c.args.Text("sort_order"), spec.Columns)
	case strategy == "sort" && spec.SortOrder == nil:
		err = argument.Errorf("the table %s has no sort order, so strategy => 'sort' needs a sort_order", c.table.Name())
	default:
		order.Fields = spec.SortOrder
	}
	c.isTableOrder = slices.Equal(order.Fields, spec.SortOrder)
	return order, err
}

func describeFile(file *catalog.File) string {
	if file.PartitionName == "" {
		return fmt.Sprintf("%d rows", file.Rows)
	}
	return fmt.Sprintf("%d rows of %s", file.Rows, file.PartitionName)
}

func (c *compaction) list(groups []*compact.Group) error {
	isRewritten := map[string]bool{}
	for i, g := range groups {
		for _, file := range g.Files {
			isRewritten[file.URL] = true
			c.addRow("rewrite data file", file.URL, file.SizeBytes, fmt.Sprintf("group %d: %s", i+1, describeFile(file)))
		}
	}
	if len(groups) == 0 && !c.args.Flag("remove-dangling-deletes", false) {
		return nil
	}
	all, err := c.table.DataFiles(c.ctx, c.rewriter.Version, nil)
	if err != nil {
		return err
	}
	deletes, err := c.table.DeleteFiles(c.ctx, c.rewriter.Version)
	for _, file := range unusedDeletes(deletes, slices.DeleteFunc(all, func(file *catalog.File) bool { return isRewritten[file.URL] })) {
		c.addRow("remove delete file", file.URL, file.SizeBytes, describeFile(file))
	}
	return err
}

// run commits all groups at once, or with partial progress in batches, of which some may fail.
func (c *compaction) run(groups []*compact.Group) error {
	var rows int64
	for _, g := range groups {
		rows += g.Rows
	}
	c.rewriter.Advance = c.stages(compact.Passes * rows)
	c.rewriter.Advance("rewriting", 0)
	switch {
	case len(groups) == 0 && !c.args.Flag("remove-dangling-deletes", false):
		return nil
	case len(groups) == 0 || !c.args.Flag("partial-progress.enabled", false):
		return c.rewrite(groups)
	}
	batches := c.batches(groups)
	tolerated := c.args.Int("partial-progress.max-failed-commits", int64(len(batches)-1))
	for _, batch := range batches {
		err := c.rewrite(batch)
		if err == nil {
			continue
		}
		isFatal := c.ctx.Err() != nil || errors.Is(err, compact.ErrUnfaithful) || errors.Is(err, catalog.ErrOutcomeUnknown)
		if tolerated--; isFatal || tolerated < 0 {
			return c.afterProgress(err)
		}
		c.warn("some files were left as they are: %v", err)
		c.failed += int64(len(compact.FilesOf(batch)))
	}
	return nil
}

// afterProgress says what stays committed, and then keeps the call from being taken for one that did nothing.
func (c *compaction) afterProgress(err error) error {
	if c.rewritten == 0 {
		return err
	}
	return fmt.Errorf("%d files were rewritten, and then: %v", c.rewritten, err)
}

// batches divides groups among the commits that partial progress allows.
func (j *job) batches(groups []*compact.Group) [][]*compact.Group {
	commits := int64(1)
	if j.args.Flag("partial-progress.enabled", false) {
		commits = j.args.Int("partial-progress.max-commits", 10)
	}
	return slices.Collect(slices.Chunk(groups, int(max(int64(len(groups))-1, 0)/commits+1)))
}

// summary tells later rewrites how these files were made.
func (c *compaction) summary() map[string]string {
	summary := map[string]string{compact.SettingsKey: c.rewriter.Rules.Signature(c.rewriter.Order)}
	if c.args.Has("sort_order") {
		summary[compact.OrderKey] = c.args.Text("sort_order")
	}
	return summary
}

// rewrite replaces groups in one commit.
func (c *compaction) rewrite(groups []*compact.Group) error {
	r, outputs := c.rewriter, make([]compact.Output, len(groups))
	large := semaphore.NewWeighted(int64(max(cmp.Or(c.Workers, runtime.GOMAXPROCS(0))/2, 1)))
	err := c.inParallel(len(groups), c.args.Int("max-concurrent-file-group-rewrites", 5), func(ctx context.Context, i int) (err error) {
		if groups[i].SizeBytes > largeGroupBytes {
			if err := large.Acquire(ctx, 1); err != nil {
				return err
			}
			defer large.Release(1)
		}
		outputs[i], err = r.Rewrite(ctx, groups[i])
		return err
	})
	change := catalog.Rewrite{
		Branch: r.Version.Ref, Inputs: compact.FilesOf(groups), SpecID: r.Rules.SpecID, Sorted: c.isTableOrder,
		NewSequenceNumber: !c.args.Flag("use-starting-sequence-number", true),
		Traces:            map[*catalog.File]catalog.Trace{}, Summary: c.summary(),
	}
	for _, output := range outputs {
		change.Files = append(change.Files, output.Files...)
		maps.Copy(change.Traces, output.Traces)
	}
	if err != nil {
		compact.Discard(c.ctx, c.Store, plan.Map(change.Files, func(file lake.WrittenFile) string { return file.URL }))
		return err
	}
	tx, err := c.change(func(tx *catalog.Transaction) error { return tx.Rewrite(c.ctx, change) })
	if err != nil {
		return err
	}
	for _, g := range groups {
		c.rewrittenBytes += g.SizeBytes
	}
	c.rewritten, c.added = c.rewritten+int64(len(change.Inputs)), c.added+int64(len(change.Files))
	c.removedDeletes += tx.Count("removed-delete-files")
	return nil
}
