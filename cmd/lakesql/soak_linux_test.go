package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

var soak = flag.Duration("soak", 0, "run TestSoak at full size for this long, and check its memory too")

const (
	soakConnections = 64
	soakLimitBytes  = 2 << 30
)

// soakQueries run on the demo's sample, from a point query to some that hold a row for each order.
var soakQueries = []string{
	"SELECT * FROM products WHERE id = 77",
	"SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'shop' AND table_name = 'orders'",
	"SELECT country, count(*) FROM customers WHERE id < 2000 GROUP BY country",
	"SELECT * FROM orders WHERE ordered_on = '2025-06-01'",
	demoQueries[0].query, demoQueries[1].query, demoQueries[2].query,
	"SELECT count(*), sum(n) FROM (SELECT count(*) AS n FROM orders GROUP BY customer_id, product_id, ordered_on) g",
	"SELECT count(*), sum(b.amount) FROM orders a JOIN orders b ON b.id = a.id * 3 % 1000003 + a.quantity AND a.status <> b.status",
	"SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY customer_id ORDER BY amount) AS r FROM orders) w",
	"SELECT id, status FROM orders ORDER BY amount DESC, id LIMIT 20 OFFSET 1000",
}

// digest returns a checksum of a query's rows, in any order.
func digest(ctx context.Context, db *sql.DB, query string) (sum uint32, err error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, _ := rows.Columns()
	values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return 0, err
		}
		sum += crc32.ChecksumIEEE(fmt.Append(nil, values))
	}
	return sum, rows.Err()
}

// TestSoak has many connections run mixed statements, and drop at random.
func TestSoak(t *testing.T) {
	orders := 10_000
	if *soak > 0 {
		orders = 5_000_000
	}
	require.NoError(t, mysql.SetLogger(&mysql.NopLogger{}))
	// The runtime opens its poller's descriptors once, and for good.
	_, _, stop := startServing(t, "serve", "--warehouse", t.TempDir())
	stop()
	goroutines, descriptors := runtime.NumGoroutine(), openDescriptors(t)
	address, _, stop := startServing(t, "demo", "--warehouse", t.TempDir(), "--orders", strconv.Itoa(orders), "--memory-limit", strconv.Itoa(soakLimitBytes))
	db, err := sql.Open("mysql", "root@tcp("+address+")/shop")
	require.NoError(t, err)
	db.SetMaxIdleConns(soakConnections)
	_, err = db.Exec("CREATE TABLE visits (n INT)")
	require.NoError(t, err)
	expected := make([]uint32, len(soakQueries))
	for i, query := range soakQueries {
		expected[i], err = digest(t.Context(), db, query)
		require.NoError(t, err, query)
	}

	var answered, dropped, inserted atomic.Int64
	clients, ctx := errgroup.WithContext(t.Context())
	end := time.Now().Add(*soak)
	for seed := range uint64(soakConnections) {
		clients.Go(func() (err error) {
			random := rand.New(rand.NewPCG(seed, 0))
			for round := 0; err == nil && (round < 4 || time.Now().Before(end)); round++ {
				switch i, chance := random.IntN(len(soakQueries)), random.IntN(20); {
				case chance == 0:
					inserted.Add(1)
					_, err = db.ExecContext(ctx, "INSERT INTO visits VALUES (1)")
				case chance < 5:
					brief, cancel := context.WithTimeout(ctx, time.Microsecond<<random.IntN(22))
					if _, err := digest(brief, db, soakQueries[i]); err != nil {
						dropped.Add(1)
					}
					cancel()
				default:
					answered.Add(1)
					if sum, err := digest(ctx, db, soakQueries[i]); err != nil || sum != expected[i] {
						return fmt.Errorf("%s: the checksum is %d for %d, and the error %v", soakQueries[i], sum, expected[i], err)
					}
				}
			}
			return err
		})
	}
	require.NoError(t, clients.Wait())
	var visits int64
	require.NoError(t, db.QueryRow("SELECT count(*) FROM visits").Scan(&visits))
	require.Equal(t, inserted.Load(), visits)
	require.NoError(t, db.Close())
	stop()

	for deadline := time.Now().Add(time.Minute); runtime.NumGoroutine() > goroutines && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	require.LessOrEqual(t, runtime.NumGoroutine(), goroutines)
	require.LessOrEqual(t, openDescriptors(t), descriptors)
	peak := peakResidentBytes(t)
	t.Logf("%d answers, %d inserts, %d dropped connections; at most %d MiB resident", answered.Load(), visits, dropped.Load(), peak>>20)
	if *soak > 0 {
		require.LessOrEqual(t, float64(peak), 1.3*soakLimitBytes)
	}
}

func openDescriptors(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	return len(entries)
}

func peakResidentBytes(t *testing.T) int {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	require.NoError(t, err)
	return kibibytes << 10
}
