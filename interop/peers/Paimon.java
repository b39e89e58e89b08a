import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeJsonParser;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.utils.TypeUtils;

/** Paimon's Java library on the database db of a warehouse. Rows are lines of values between bars, where ~ is NULL. */
public class Paimon {
  private final Catalog catalog;
  private final String scratch;

  public Paimon(String warehouse, String scratch) throws Exception {
    this.catalog = CatalogFactory.createCatalog(CatalogContext.create(Options.fromMap(Map.of("warehouse", warehouse, "cache-enabled", "false"))));
    this.scratch = scratch;
    catalog.createDatabase("db", true);
  }

  private static Identifier named(String name) {
    return Identifier.create("db", name);
  }

  private static DataType type(String text) {
    return DataTypeJsonParser.parseAtomicTypeSQLString(text);
  }

  public FileStoreTable table(String name) throws Exception {
    return (FileStoreTable) catalog.getTable(named(name));
  }

  /** Each column is a name and a type. The options primary-key and partition name the keys. */
  public void create(String name, List<String> columns, Map<String, String> options) throws Exception {
    Schema.Builder schema = Schema.newBuilder().options(new HashMap<>(options));
    for (String column : columns) {
      schema.column(column.split(" ", 2)[0], type(column.split(" ", 2)[1]));
    }
    catalog.createTable(named(name), schema.build(), false);
  }

  /** A change is "add NAME TYPE", "drop NAME", "rename NAME NEW" or "retype NAME TYPE". */
  public void alter(String name, String change) throws Exception {
    String[] words = change.split(" ", 3);
    catalog.alterTable(named(name), switch (words[0]) {
      case "add" -> SchemaChange.addColumn(words[1], type(words[2]));
      case "drop" -> SchemaChange.dropColumn(words[1]);
      case "rename" -> SchemaChange.renameColumn(words[1], words[2]);
      default -> SchemaChange.updateColumnType(words[1], type(words[2]));
    }, false);
  }

  /** Commits lines that start with their kind, such as +I or -D. */
  public void write(String name, String lines) throws Exception {
    FileStoreTable table = table(name);
    var builder = table.newBatchWriteBuilder();
    try (var write = builder.newWrite(); var commit = builder.newCommit()) {
      write.withIOManager(IOManager.create(scratch));
      for (String line : lines.split("\n")) {
        String[] cells = line.split("\\|", -1);
        GenericRow row = new GenericRow(RowKind.fromShortString(cells[0]), cells.length - 1);
        for (int i = 1; i < cells.length; i++) {
          row.setField(i - 1, cells[i].equals("~") ? null : TypeUtils.castFromString(cells[i], table.rowType().getTypeAt(i - 1)));
        }
        write.write(row);
      }
      commit.commit(write.prepareCommit());
    }
  }

  public String read(String name, Map<String, String> options) throws Exception {
    FileStoreTable table = table(name).copy(new HashMap<>(options));
    var builder = table.newReadBuilder();
    List<String> lines = new ArrayList<>();
    builder.newRead().createReader(builder.newScan().plan()).forEachRemaining(row -> {
      List<String> cells = new ArrayList<>();
      for (int i = 0; i < row.getFieldCount(); i++) {
        Object value = InternalRow.createFieldGetter(table.rowType().getTypeAt(i), i).getFieldOrNull(row);
        cells.add(value == null ? "~" : value.toString());
      }
      lines.add(String.join("|", cells));
    });
    return String.join("\n", lines);
  }
}
