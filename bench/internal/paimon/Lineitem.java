import java.util.Map;
import java.util.SplittableRandom;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.format.FormatReaderContext;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.Table;
import org.apache.paimon.types.DataTypeJsonParser;
import org.apache.paimon.types.RowType;

/** Writes TPC-H's lineitem, from the Parquet file that the first argument names, into the warehouse of the second. */
public class Lineitem {
  private static final String[] COLUMNS = {
    "l_orderkey BIGINT", "l_partkey BIGINT", "l_suppkey BIGINT", "l_linenumber BIGINT", "l_quantity DECIMAL(15,2)",
    "l_extendedprice DECIMAL(15,2)", "l_discount DECIMAL(15,2)", "l_tax DECIMAL(15,2)", "l_returnflag STRING", "l_linestatus STRING",
    "l_shipdate DATE", "l_commitdate DATE", "l_receiptdate DATE", "l_shipinstruct STRING", "l_shipmode STRING", "l_comment STRING"
  };
  private static final int QUANTITY = 4;
  private static final int RUNS = 5;

  /** Returns what a commit gets of a row, or null. */
  private interface Choice {
    InternalRow of(InternalRow row, long draw, RowType type);
  }

  public static void main(String[] arguments) throws Exception {
    Path source = new Path(arguments[0]);
    try (Catalog catalog = CatalogFactory.createCatalog(CatalogContext.create(new Path(arguments[1])))) {
      catalog.createDatabase("bench", false);
      commit(create(catalog, "appended", Map.of()), source, (row, draw, type) -> row);
      commitRuns(catalog, "keyed", "deduplicate", source);
      commitRuns(catalog, "partial", "partial-update", source);
    }
  }

  /** Rows go to the runs at random, so all runs overlap. A fifth also have a version in the run before. */
  private static void commitRuns(Catalog catalog, String name, String engine, Path source) throws Exception {
    Table table = create(catalog, name, Map.of(
        "primary-key", "l_orderkey,l_linenumber", "bucket", "1", "merge-engine", engine, "write-only", "true", "write-buffer-size", "2gb"));
    boolean isPartial = engine.equals("partial-update");
    for (int i = 0; i < RUNS; i++) {
      int run = i;
      commit(table, source, (row, draw, type) -> {
        long home = draw % RUNS;
        boolean hasTwoVersions = home > 0 && draw / RUNS % 4 == 0;
        if (home == run) {
          return isPartial && hasTwoVersions ? halfOf(row, type, 0) : row;
        }
        return home != run + 1 || !hasTwoVersions ? null : isPartial ? halfOf(row, type, 1) : outdated(row, type);
      });
    }
  }

  private static Table create(Catalog catalog, String name, Map<String, String> options) throws Exception {
    Schema.Builder schema = Schema.newBuilder().options(options);
    for (String column : COLUMNS) {
      schema.column(column.split(" ")[0], DataTypeJsonParser.parseAtomicTypeSQLString(column.split(" ")[1]));
    }
    catalog.createTable(Identifier.create("bench", name), schema.build(), false);
    return catalog.getTable(Identifier.create("bench", name));
  }

  private static GenericRow copyOf(InternalRow row, RowType type) {
    GenericRow copy = new GenericRow(COLUMNS.length);
    for (int i = 0; i < COLUMNS.length; i++) {
      copy.setField(i, InternalRow.createFieldGetter(type.getTypeAt(i), i).getFieldOrNull(row));
    }
    return copy;
  }

  private static InternalRow outdated(InternalRow row, RowType type) {
    GenericRow copy = copyOf(row, type);
    copy.setField(QUANTITY, Decimal.fromUnscaledLong(100, 15, 2));
    return copy;
  }

  /** Leaves every other column after the keys NULL, so that a row needs both of its versions. */
  private static InternalRow halfOf(InternalRow row, RowType type, int half) {
    GenericRow copy = copyOf(row, type);
    for (int i = QUANTITY + half; i < COLUMNS.length; i += 2) {
      copy.setField(i, null);
    }
    return copy;
  }

  private static void commit(Table table, Path source, Choice choice) throws Exception {
    RowType type = table.rowType();
    var files = LocalFileIO.create();
    var builder = table.newBatchWriteBuilder();
    var random = new SplittableRandom(1);
    try (var write = builder.newWrite();
        var commit = builder.newCommit();
        var rows = FileFormat.fromIdentifier("parquet", new Options()).createReaderFactory(type, type, null)
            .createReader(new FormatReaderContext(files, source, files.getFileSize(source))).toCloseableIterator()) {
      while (rows.hasNext()) {
        InternalRow chosen = choice.of(rows.next(), random.nextLong(Long.MAX_VALUE), type);
        if (chosen != null) {
          write.write(chosen);
        }
      }
      commit.commit(write.prepareCommit());
    }
  }
}
