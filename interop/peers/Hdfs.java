import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Hadoop's mini cluster on loopback, with blocks so small that a file has several. */
public class Hdfs {
  public static void main(String[] arguments) throws Exception {
    Configuration conf = new Configuration();
    conf.set("dfs.blocksize", "1048576");
    conf.set("dfs.datanode.hostname", "127.0.0.1");
    try (MiniDFSCluster cluster = new MiniDFSCluster.Builder(conf, new File(arguments[0])).nameNodePort(Integer.parseInt(arguments[1])).build()) {
      cluster.waitActive();
      new File(arguments[0], "ready").createNewFile();
      Thread.currentThread().join();
    }
  }
}
