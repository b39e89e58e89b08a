package govern_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"lakesql/server"
)

// faultySpark stands for a Spark that does something to the branch that it is told to rewrite. interop has the real one.
type faultySpark struct {
	t       *testing.T
	rewrite func(branch string)
	// lastCall is the request that had a branch rewritten.
	lastCall string
}

var branchArgument = regexp.MustCompile("`branch` => '(.*?)'")

func (s *faultySpark) message(name string) proto.Message {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("spark.connect." + name))
	require.NoError(s.t, err)
	return kind.New().Interface()
}

func (s *faultySpark) handle(_ any, stream grpc.ServerStream) error {
	path, _ := grpc.MethodFromServerStream(stream)
	method := filepath.Base(path)
	request, reply := s.message(method+"Request"), s.message(method+"Response")
	if err := stream.RecvMsg(request); err != nil {
		return err
	} else if method != "ExecutePlan" {
		return stream.SendMsg(reply)
	}
	if branch := branchArgument.FindStringSubmatch(protojson.Format(request)); branch != nil {
		s.lastCall = protojson.Format(request)
		s.rewrite(branch[1])
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "failed_data_files_count", Type: arrow.PrimitiveTypes.Int32}}, nil)
	row, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"failed_data_files_count": 0}]`))
	require.NoError(s.t, err)
	var data bytes.Buffer
	require.NoError(s.t, ipc.NewWriter(&data, ipc.WithSchema(schema)).Write(row))
	text, err := json.Marshal(map[string]any{"arrowBatch": map[string]any{"data": data.Bytes()}})
	require.NoError(s.t, err)
	require.NoError(s.t, protojson.Unmarshal(text, reply))
	return stream.SendMsg(reply)
}

func startSpark(t *testing.T) (spark *faultySpark, address string, stop func()) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	spark = &faultySpark{t: t}
	service := grpc.NewServer(grpc.UnknownServiceHandler(spark.handle))
	go func() { _ = service.Serve(socket) }()
	t.Cleanup(service.Stop)
	return spark, "sc://" + socket.Addr().String(), func() { service.Stop(); _ = socket.Close() }
}

// lakeWithSpark returns a lake whose table t has the ids 1 to 5 in five files.
func lakeWithSpark(t *testing.T) (c client, spark *faultySpark, stop func()) {
	spark, address, stop := startSpark(t)
	c = connect(t, server.Config{Warehouse: t.TempDir(), Spark: address})
	c.run("CREATE TABLE t (id INT)")
	for id := range 5 {
		c.run("INSERT INTO t VALUES (%d)", id+1)
	}
	return c, spark, stop
}

const rewriteOnSpark = "CALL rewrite_data_files('t', executor => 'spark')"

func (c client) isUntouchedBySpark() {
	c.t.Helper()
	c.has("t", "1, 2, 3, 4, 5")
	require.Equal(c.t, "main 5 5", c.get("SELECT name, (SELECT count(*) FROM t$snapshots), (SELECT count(*) FROM t$files) FROM t$refs"))
	files, err := filepath.Glob(filepath.Join(filepath.Dir(strings.TrimPrefix(c.get("SELECT min(file_path) FROM t$files"), "file://")), "*"))
	require.NoError(c.t, err)
	require.Len(c.t, files, 5)
}

func TestSparksRewriteIsPublishedOnlyIfItKeepsTheRows(t *testing.T) {
	c, spark, _ := lakeWithSpark(t)
	other := c.otherProcess()
	for _, fault := range []string{"DELETE FROM t.`branch_%s` WHERE id = 3", "UPDATE t.`branch_%s` SET id = 9 WHERE id = 3", "INSERT INTO t.`branch_%s` VALUES (3)"} {
		spark.rewrite = func(branch string) {
			other.run(fault, branch)
			other.run("CALL rewrite_data_files('t', branch => '%s', options => map('rewrite-all', 'true'))", branch)
		}
		c.fails("it would change the table's rows", rewriteOnSpark)
		c.isUntouchedBySpark()
	}

	spark.rewrite = func(branch string) {
		other.run("INSERT INTO t VALUES (6)")
		other.run("CALL rewrite_data_files('t', branch => '%s')", branch)
	}
	require.Regexp(t, `^5 1 \d+ 0 0$`, c.get(rewriteOnSpark))
	c.has("t", "1, 2, 3, 4, 5, 6")
	require.Equal(t, "main 7", c.get("SELECT name, (SELECT count(*) FROM t$snapshots) FROM t$refs"))
}

func TestACancelAfterSparksCommitChangesNothing(t *testing.T) {
	c, spark, _ := lakeWithSpark(t)
	other := c.otherProcess()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	spark.rewrite = func(branch string) {
		other.run("CALL rewrite_data_files('t', branch => '%s')", branch)
		cancel()
	}
	_, err := query(ctx, c.Session, rewriteOnSpark)
	require.ErrorContains(t, err, "interrupted")
	c.isUntouchedBySpark()
}

func TestCallsThatSparkCannotRun(t *testing.T) {
	c, _, stop := lakeWithSpark(t)
	c.fails("expire_snapshots doesn't run on Spark, which would delete", "CALL expire_snapshots('t', executor => 'spark')")
	c.fails("apply_lifecycle doesn't run on Spark; these do: compute_partition_stats", "CALL apply_lifecycle('t', executor => 'spark')")
	c.fails("is one of local, spark", "CALL rewrite_manifests('t', executor => 'flink')")
	c.fails("where picks files by their statistics", "CALL rewrite_data_files('t', where => 'id + 1 = 2 OR rand() < 1', executor => 'spark')")
	c.run("CREATE TABLE clock (at TIME)")
	c.fails(`Spark has no type for the column "at"`, "CALL rewrite_data_files('clock', executor => 'spark')")
	stop()
	c.fails("is unavailable", rewriteOnSpark)
	c.isUntouchedBySpark()

	without := connect(t, server.Config{Warehouse: c.engine.Config().Warehouse})
	without.fails("start lakesql with --spark", rewriteOnSpark)
	require.Regexp(t, "^5 1 ", without.get("CALL rewrite_data_files('t', executor => 'local')"))
}
