package govern

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lakesql/catalog"
	"lakesql/govern/internal/argument"
	"lakesql/govern/internal/spark"
	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
)

// Spark is a Spark Connect server that runs procedures. It is safe for concurrent use.
type Spark struct {
	client *spark.Client
	// catalog is Spark's name for the default catalog. An attached one has its own name there.
	catalog string
}

// NewSpark returns the server at sc://host:port, on which the default catalog has
// the given name, or else "lakesql". It connects when it is first used. The caller must close it.
func NewSpark(address, catalog string) (*Spark, error) {
	client, err := spark.New(address)
	if err != nil {
		return nil, err
	}
	return &Spark{client, cmp.Or(catalog, "lakesql")}, nil
}

// Close ends the connection.
func (s *Spark) Close() error { return s.client.Close() }

var executor = argument.Parameter{Name: "executor", Kind: argument.Text, Choices: []string{"local", "spark"}}

// The stages of a call on Spark. The second begins once Spark has found the table.
const (
	stageSubmitting = "submitting"
	stageOnSpark    = "running on Spark"
)

// sparkProcedures leave out those that delete files, since Spark's would do so without the checks of a sweep.
var sparkProcedures = []string{"compute_partition_stats", "compute_table_stats", "rewrite_data_files", "rewrite_manifests", "rewrite_position_delete_files"}

// sparkRefusal says why Spark can't run a procedure on a table. It returns nil if it can.
func (o Options) sparkRefusal(procedure string, table *catalog.Table) error {
	refuse := func(format string, args ...any) error { return sqlerr.New(sqlerr.NotSupported, format, args...) }
	switch {
	case procedure == "expire_snapshots" || procedure == "remove_orphan_files":
		return refuse("%s doesn't run on Spark, which would delete files without checking that they are the table's own and that no other table needs them", procedure)
	case !slices.Contains(sparkProcedures, procedure):
		return refuse("%s doesn't run on Spark; these do: %s", procedure, strings.Join(sparkProcedures, ", "))
	case o.Spark == nil:
		return refuse("executor => 'spark' needs a Spark Connect server: start lakesql with --spark sc://HOST:15002")
	case table.IsPaimon() || table.IsFileset():
		return refuse("Spark runs %s only on Iceberg tables, and %s is none", procedure, table.Name())
	case len(o.Store.EncryptionKey()) > 0:
		return refuse("Spark can neither read nor write the files that lakesql encrypts")
	}
	spec, err := table.WriteSpec(table.SpecID(), "")
	if at := slices.IndexFunc(spec.Columns, spark.Lacks); at >= 0 {
		return refuse("Spark has no type for the column %q of %s, which holds times of day or nanoseconds", spec.Columns[at].Name, table.Name())
	}
	return err
}

// sparkTakes reports whether a task can go to Spark. Cold files would come back hot from it.
func (o Options) sparkTakes(procedure string, table *catalog.Table) bool {
	return o.sparkRefusal(procedure, table) == nil && (procedure != "rewrite_data_files" || table.ColdFolder() == "")
}

func (j *job) isOnSpark() bool { return j.args.Text(executor.Name) == "spark" }

func (j *job) runOnSpark(name string) error {
	if err := j.sparkRefusal(name, j.table); err != nil {
		return err
	}
	head, err := j.table.Snapshot(catalog.Version{Ref: j.args.Text("branch")})
	switch {
	case err != nil:
		return err
	case j.dryRun:
		j.warn("a dry run doesn't use Spark, which may pick other files")
		return procedures[name].run(j)
	case head == nil:
		return procedures[name].run(j) // there is nothing to work on
	case name == "rewrite_data_files":
		return j.rewriteOnSpark()
	}
	arguments, err := j.sparkArguments(name)
	if err != nil {
		return err
	} else if err := j.findOnSpark("snapshots", fmt.Sprintf("snapshot_id = %d", head.ID)); err != nil {
		return err
	}
	operation, err := j.prepareOnSpark()
	if err != nil {
		return err
	}
	rows, err := j.callOnSpark(operation, name, arguments)
	for _, row := range rows {
		cells := make([]any, len(j.columns))
		for i, column := range j.columns {
			cells[i] = row[column.Name]
		}
		j.addRow(cells...)
	}
	return err
}

// sparkName returns the table's name on Spark.
func (j *job) sparkName() (catalog string, table []string) {
	catalog, table = j.table.Address()
	return cmp.Or(catalog, j.Spark.catalog), table
}

func (j *job) prepareOnSpark() (spark.Operation, error) {
	catalog, _ := j.sparkName()
	j.stage(stageSubmitting, 0)
	return j.Spark.client.Prepare(j.ctx, catalog)
}

func (j *job) queryOnSpark(operation spark.Operation, stage, statement string) (spark.Rows, error) {
	j.stage(stage, 0)
	return j.Spark.client.Run(j.ctx, operation, statement, func(done, total int64) { j.stage(stage, total)(done) })
}

// findOnSpark makes sure, by a row of a metadata table, that Spark means the same table by the name.
func (j *job) findOnSpark(metadataTable, condition string) error {
	operation, err := j.prepareOnSpark()
	if err != nil {
		return err
	}
	catalog, table := j.sparkName()
	name := spark.Identifier(append([]string{catalog}, table...)...)
	rows, err := j.queryOnSpark(operation, stageSubmitting, fmt.Sprintf("SELECT 1 FROM %s.%s WHERE %s", name, metadataTable, condition))
	switch {
	case err != nil && (j.ctx.Err() != nil || errors.Is(err, spark.ErrUnavailable)):
		return err
	case err != nil:
		return fmt.Errorf("looking for %s as %s, which needs the same catalog under the name %s on Spark: %w", j.table.Name(), name, catalog, err)
	case len(rows) == 0:
		return fmt.Errorf("%s on Spark is another table than %s: Spark's catalog %s must be the same one as lakesql's", name, j.table.Name(), catalog)
	}
	return nil
}

// callOnSpark takes the arguments but for the table, each in Spark's SQL.
func (j *job) callOnSpark(operation spark.Operation, procedure string, arguments map[string]string) (spark.Rows, error) {
	catalog, table := j.sparkName()
	list := "table => " + spark.Literal(spark.Identifier(append([]string{catalog}, table...)...))
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		list += fmt.Sprintf(", %s => %s", spark.Identifier(name), arguments[name])
	}
	return j.queryOnSpark(operation, stageOnSpark, fmt.Sprintf("CALL %s.system.%s(%s)", spark.Identifier(catalog), procedure, list))
}

// sparkArguments spells the arguments that were given. Those that hold SQL are parsed and spelled anew.
func (j *job) sparkArguments(procedure string) (map[string]string, error) {
	arguments := map[string]string{}
	for _, p := range procedures[procedure].parameters {
		switch value := j.args[p.Name].(type) {
		case bool, int64:
			arguments[p.Name] = fmt.Sprint(value)
		case string:
			arguments[p.Name] = spark.Literal(value)
		case []string:
			arguments[p.Name] = "array(" + strings.Join(plan.Map(value, spark.Literal), ", ") + ")"
		case map[string]string:
			if options := j.sparkOptions(p.Keys); len(options) > 0 {
				arguments[p.Name] = "map(" + strings.Join(options, ", ") + ")"
			}
		}
	}
	delete(arguments, where.Name)
	filter, err := j.filter()
	if filter == nil || err != nil {
		return arguments, err
	}
	read, err := j.table.Read(catalog.Version{})
	if err != nil {
		return nil, err
	}
	condition, err := spark.Condition(filter, read.Columns())
	arguments[where.Name] = spark.Literal(condition)
	return arguments, err
}

// sparkOptions returns keys and values in turn, without those that bear on our own check and commit.
func (j *job) sparkOptions(keys []argument.Parameter) (options []string) {
	for _, key := range keys {
		if j.args.Has(key.Name) && key.Name != "verify" && key.Name != "remove-dangling-deletes" {
			options = append(options, spark.Literal(key.Name), spark.Literal(fmt.Sprint(j.args[key.Name])))
		}
	}
	return options
}
