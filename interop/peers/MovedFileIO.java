import java.io.File;
import java.util.Map;
import org.apache.iceberg.Files;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.SeekableInputStream;

/**
 * Lets Spark read tables that were moved into the folder named by the property "moved-to".
 *
 * <p>A location is found by its last three parts: table, data or metadata, and file. The file keeps
 * its old location as its name, since position deletes refer to that.
 */
public class MovedFileIO implements FileIO {
  private Map<String, String> properties;

  @Override
  public void initialize(Map<String, String> properties) {
    this.properties = Map.copyOf(properties);
  }

  @Override
  public Map<String, String> properties() {
    return properties;
  }

  @Override
  public InputFile newInputFile(String location) {
    String tail = location.replaceFirst(".*/([^/]+/(data|metadata)/)", "$1");
    return new Moved(location, Files.localInput(new File(properties.get("moved-to"), tail)));
  }

  @Override
  public OutputFile newOutputFile(String location) {
    throw new UnsupportedOperationException("moved tables are read-only");
  }

  @Override
  public void deleteFile(String location) {
    throw new UnsupportedOperationException("moved tables are read-only");
  }

  private record Moved(String location, InputFile file) implements InputFile {
    @Override
    public long getLength() {
      return file.getLength();
    }

    @Override
    public SeekableInputStream newStream() {
      return file.newStream();
    }

    @Override
    public boolean exists() {
      return file.exists();
    }
  }
}
