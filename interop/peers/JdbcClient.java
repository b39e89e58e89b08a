import java.math.BigDecimal;
import java.sql.*;
import java.time.LocalDateTime;
import java.util.*;

/** Does through each JDBC URL what a BI tool does, and prints a line for each answer: the URL's index, a label, the rows. */
public class JdbcClient {
    private static int current;

    public static void main(String[] urls) throws SQLException {
        for (current = 0; current < urls.length; current++) {
            try (Connection connection = DriverManager.getConnection(urls[current])) {
                browse(connection.getMetaData());
                query(connection);
                write(connection);
            }
        }
    }

    private static void browse(DatabaseMetaData meta) throws SQLException {
        print("databases", meta.getCatalogs(), "TABLE_CAT");
        print("tables", meta.getTables("shop", null, "%", new String[] {"TABLE", "VIEW"}), "TABLE_NAME", "TABLE_TYPE");
        print("columns", meta.getColumns("shop", null, "items", "%"), "COLUMN_NAME", "DATA_TYPE", "NULLABLE");
        print("keys", meta.getPrimaryKeys("shop", null, "items"), "COLUMN_NAME");
        print("keys", meta.getImportedKeys("shop", null, "items"), "FKCOLUMN_NAME");
        print("keys", meta.getIndexInfo("shop", null, "items", false, true), "COLUMN_NAME");
        print("keys", meta.getFunctions("shop", null, "%"), "FUNCTION_NAME");
        print("keys", meta.getProcedures("shop", null, "%"), "PROCEDURE_NAME");
        meta.getSQLKeywords();
    }

    private static void query(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setMaxRows(1);
            print("text", statement.executeQuery("SELECT id, name, price, sold FROM items ORDER BY id"), "id", "name", "price", "sold");
        }
        try (PreparedStatement statement = connection.prepareStatement("SELECT id, name, price, sold FROM items WHERE name = ? AND price < ? AND seen > ?")) {
            statement.setFetchSize(1);
            statement.setString(1, "it's é");
            statement.setBigDecimal(2, new BigDecimal("1.51"));
            statement.setObject(3, LocalDateTime.parse("2024-01-31T12:00:00.123455"));
            print("prepared", statement.executeQuery(), "id", "name", "price", "sold");
        }
        try (PreparedStatement statement = connection.prepareStatement("CALL rewrite_data_files(?)")) {
            statement.setString(1, "shop.items");
            print("call", statement.executeQuery(), "rewritten_data_files_count");
        }
    }

    private static void write(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO log VALUES (?, ?)")) {
            for (int n = 1; n <= 4; n++) {
                insert.setString(1, "jdbc" + current);
                insert.setInt(2, n);
                insert.addBatch();
                if (n == 2) {
                    insert.executeBatch();
                    connection.rollback();
                }
            }
            insert.executeBatch();
            connection.commit();
        }
        connection.setReadOnly(true);
        try (Statement statement = connection.createStatement()) {
            print("written", statement.executeQuery("SELECT n FROM log WHERE who = 'jdbc" + current + "' ORDER BY n"), "n");
            statement.executeQuery("SELECT * FROM absent");
        } catch (SQLException refusal) {
            System.out.println(current + " error " + refusal.getSQLState());
        }
    }

    private static void print(String label, ResultSet rows, String... columns) throws SQLException {
        StringJoiner line = new StringJoiner(";", current + " " + label + " ", "");
        while (rows.next()) {
            StringJoiner row = new StringJoiner(",");
            for (String column : columns) {
                row.add(column.equals("DATA_TYPE") ? JDBCType.valueOf(rows.getInt(column)).name() : String.valueOf(rows.getObject(column)));
            }
            line.add(row.toString());
        }
        System.out.println(line);
    }
}
