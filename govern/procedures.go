package govern

import (
	"slices"
	"strings"

	arg "lakesql/govern/internal/argument"
	"lakesql/internal/lake"
	"lakesql/internal/types"
)

type procedure struct {
	// parameters follow the table, in Spark's order.
	parameters []arg.Parameter
	// columns are "name type" pairs, with the types of columnTypes.
	columns    string
	run        func(*job) error
	isReadOnly bool
	// listsAlways says that a dry run has the usual columns.
	listsAlways bool
}

const dryRunColumns = "action text, object text, size_in_bytes long, detail text"

var (
	dryRun     = arg.Parameter{Name: "dry_run", Kind: arg.Flag}
	where      = arg.Parameter{Name: "where", Kind: arg.Text}
	snapshotID = arg.Parameter{Name: "snapshot_id", Kind: arg.Integer}
	olderThan  = arg.Parameter{Name: "older_than", Kind: arg.Time}

	maxConcurrentDeletes = arg.Parameter{Name: "max_concurrent_deletes", Kind: arg.Positive}
	streamResults        = arg.Parameter{Name: "stream_results", Kind: arg.Flag}

	// sparkOnly are accepted with a warning, so that existing runbooks work.
	sparkOnly = []string{
		"use_caching", "stream_results", "prefix_listing", "parallelism",
		"compression-factor", "shuffle-partitions-per-file", "var-length-contribution", "max-output-size",
	}

	groupOptions = []arg.Parameter{
		{Name: "target-file-size-bytes", Kind: arg.Positive},
		{Name: "min-file-size-bytes", Kind: arg.Count},
		{Name: "max-file-size-bytes", Kind: arg.Positive},
		{Name: "min-input-files", Kind: arg.Positive},
		{Name: "rewrite-all", Kind: arg.Flag},
		{Name: "max-file-group-size-bytes", Kind: arg.Positive},
		{Name: "max-concurrent-file-group-rewrites", Kind: arg.Positive},
		{Name: "partial-progress.enabled", Kind: arg.Flag},
		{Name: "partial-progress.max-commits", Kind: arg.Positive},
		{Name: "rewrite-job-order", Kind: arg.Text, Choices: []string{"none", "bytes-asc", "bytes-desc", "files-asc", "files-desc"}},
		{Name: "max-files-to-rewrite", Kind: arg.Positive},
	}
	dataOptions = slices.Concat(groupOptions, []arg.Parameter{
		{Name: "partial-progress.max-failed-commits", Kind: arg.Count},
		{Name: "use-starting-sequence-number", Kind: arg.Flag},
		{Name: "delete-file-threshold", Kind: arg.Count},
		{Name: "delete-ratio-threshold", Kind: arg.Share},
		{Name: "output-spec-id", Kind: arg.Count},
		{Name: "remove-dangling-deletes", Kind: arg.Flag},
		{Name: "verify", Kind: arg.Flag},
		{Name: "compression-factor", Kind: arg.Text},
		{Name: "shuffle-partitions-per-file", Kind: arg.Positive},
		{Name: "var-length-contribution", Kind: arg.Positive},
		{Name: "max-output-size", Kind: arg.Positive},
	})
)

var procedures = map[string]procedure{
	"rewrite_data_files": {
		parameters: []arg.Parameter{
			{Name: "strategy", Kind: arg.Text, Choices: []string{"binpack", "sort"}}, {Name: "sort_order", Kind: arg.Text},
			{Name: "options", Kind: arg.Pairs, Keys: dataOptions}, where, {Name: "branch", Kind: arg.Text},
		},
		columns: "rewritten_data_files_count int, added_data_files_count int, rewritten_bytes_count long, " +
			"failed_data_files_count int, removed_delete_files_count int",
		run: (*job).rewriteDataFiles,
	},
	"rewrite_position_delete_files": {
		parameters: []arg.Parameter{{Name: "options", Kind: arg.Pairs, Keys: groupOptions}, where},
		columns:    "rewritten_delete_files_count int, added_delete_files_count int, rewritten_bytes_count long, added_bytes_count long",
		run:        (*job).rewritePositionDeleteFiles,
	},
	"rewrite_manifests": {
		parameters: []arg.Parameter{{Name: "use_caching", Kind: arg.Flag}, {Name: "spec_id", Kind: arg.Count}, {Name: "sort_by", Kind: arg.Texts}},
		columns:    "rewritten_manifests_count int, added_manifests_count int",
		run:        (*job).rewriteManifests,
	},
	"expire_snapshots": {
		parameters: []arg.Parameter{
			olderThan, {Name: "retain_last", Kind: arg.Positive}, maxConcurrentDeletes, streamResults,
			{Name: "snapshot_ids", Kind: arg.Integers}, {Name: "clean_expired_metadata", Kind: arg.Flag},
		},
		columns: "deleted_data_files_count long, deleted_position_delete_files_count long, deleted_equality_delete_files_count long, " +
			"deleted_manifest_files_count long, deleted_manifest_lists_count long, deleted_statistics_files_count long",
		run: (*job).expireSnapshots,
	},
	"remove_orphan_files": {
		parameters: []arg.Parameter{
			olderThan, {Name: "location", Kind: arg.Text}, dryRun, maxConcurrentDeletes, {Name: "file_list_view", Kind: arg.Text},
			{Name: "equal_schemes", Kind: arg.Pairs}, {Name: "equal_authorities", Kind: arg.Pairs},
			{Name: "prefix_mismatch_mode", Kind: arg.Text, Choices: []string{"error", "ignore", "delete"}},
			{Name: "prefix_listing", Kind: arg.Flag}, streamResults,
		},
		columns: "orphan_file_location text", listsAlways: true,
		run: (*job).removeOrphanFiles,
	},
	"partition_stats": {
		parameters: []arg.Parameter{snapshotID},
		columns: "partition text, spec_id int, record_count long, file_count int, total_data_file_size_in_bytes long, " +
			"position_delete_record_count long, position_delete_file_count int, equality_delete_record_count long, " +
			"equality_delete_file_count int, last_updated_at time, last_updated_snapshot_id long",
		listsAlways: true,
		run:         (*job).partitionStats,
	},
	"compute_partition_stats": {
		parameters: []arg.Parameter{snapshotID},
		columns:    "partition_statistics_file text",
		run:        (*job).computePartitionStats,
	},
	"compute_table_stats": {
		parameters: []arg.Parameter{snapshotID, {Name: "columns", Kind: arg.Texts}},
		columns:    "statistics_file text",
		run:        (*job).computeTableStats,
	},
	"apply_lifecycle": {
		columns: "partition text, action text, file_count int, record_count long, size_in_bytes long", listsAlways: true,
		run: (*job).applyLifecycle,
	},
	"rollback_to_snapshot": {
		parameters: []arg.Parameter{{Name: "snapshot_id", Kind: arg.Integer, Required: true}},
		columns:    "previous_snapshot_id long, current_snapshot_id long",
		run:        (*job).rollbackToSnapshot,
	},
	"register_table": {
		parameters: []arg.Parameter{{Name: "metadata_file", Kind: arg.Text, Required: true}},
		columns:    "current_snapshot_id long, total_records_count long, total_data_files_count long",
		run:        (*job).registerTable,
	},
	"create_fileset": {
		parameters: []arg.Parameter{{Name: "location", Kind: arg.Text, Required: true}, {Name: "properties", Kind: arg.Pairs}, {Name: "replace", Kind: arg.Flag}},
		columns:    "location text",
		run:        (*job).createFileset,
	},
	"add_files": {
		parameters: []arg.Parameter{
			{Name: "source_table", Kind: arg.Text, Required: true}, {Name: "partition_filter", Kind: arg.Pairs},
			{Name: "check_duplicate_files", Kind: arg.Flag}, {Name: "parallelism", Kind: arg.Positive},
		},
		columns: "added_files_count long, changed_partition_count long",
		run:     (*job).addFiles,
	},
	"table_health": {
		columns: "aspect text, status text, value double, detail text, remedy text", isReadOnly: true,
		run: (*job).tableHealth,
	},
}

func (p procedure) allParameters() []arg.Parameter {
	if p.run == nil {
		return p.parameters
	}
	all := append([]arg.Parameter{{Name: "table", Kind: arg.Text, Required: true}}, p.parameters...)
	if p.isReadOnly {
		return all
	} else if slices.ContainsFunc(all, func(other arg.Parameter) bool { return other.Name == dryRun.Name }) {
		return append(all, executor)
	}
	return append(all, dryRun, executor)
}

var columnTypes = map[string]types.Type{
	"int": types.Int32Type, "long": types.Int64Type, "double": types.DoubleType, "text": types.StringType, "time": types.TimestampType,
	"bool": types.BoolType,
}

func parseColumns(pairs string) (columns []lake.Column) {
	for pair := range strings.SplitSeq(pairs, ", ") {
		name, typeName, _ := strings.Cut(pair, " ")
		columns = append(columns, lake.Column{Name: name, Type: columnTypes[typeName]})
	}
	return columns
}
