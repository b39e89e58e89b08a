package govern_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/internal/s3test"
	"lakesql/server"
)

// The model test runs a random workload in a child process: writers, schema
// changes and maintenance, all at once, on an S3 that fails the Nth request and
// may then have the process killed. Each writer changes only its own rows, though
// compaction mixes them in files. So its statements give it a sequence of states,
// and every snapshot must show one state of each writer, never an earlier one
// than the snapshot before.

var (
	firstSeed = flag.Uint64("first-seed", 1, "the model test's first seed")
	seedCount = flag.Uint64("seeds", 4, "how many seeds the model test runs")
)

const (
	workloadVariable = "LAKESQL_MODEL_WORKLOAD"
	writers          = 2
	selectAll        = "SELECT w, id, v FROM t"
)

// workload is what the child runs. Actors take turns at its engines, which stand for processes.
type workload struct {
	Config  server.Config
	Engines int
	Actors  [][]string
}

// event reports a statement's end.
type event struct {
	Actor int
	Error string
	Rows  []string
}

func TestMain(m *testing.M) {
	if text := os.Getenv(workloadVariable); text != "" {
		if err := runWorkload(text); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func runWorkload(text string) (err error) {
	var w workload
	if err := json.Unmarshal([]byte(text), &w); err != nil {
		return err
	}
	ctx, engines := context.Background(), make([]*server.Engine, w.Engines)
	for i := range engines {
		if engines[i], err = server.Open(ctx, w.Config); err != nil {
			return err
		}
	}
	var actors sync.WaitGroup
	for actor, statements := range w.Actors {
		session := engines[actor%len(engines)].NewSession()
		if err := session.Use(ctx, "d"); err != nil {
			return err
		}
		actors.Go(func() {
			for _, statement := range statements {
				rows, err := query(ctx, session, statement)
				e := event{Actor: actor, Rows: rows}
				if err != nil {
					e.Error = err.Error()
				}
				line, _ := json.Marshal(e) // strings always marshal
				fmt.Printf("%s\n", line)
			}
		})
	}
	actors.Wait()
	return nil
}

// state is one writer's rows: v by id.
type state map[int]int

// step is a writer's statement, and what it does to the writer's rows.
type step struct {
	sql   string
	apply func(state)
	tag   string
}

func randomStep(r *rand.Rand, writer, index int) step {
	modulus := 2 + r.IntN(3)
	remainder := r.IntN(modulus)
	condition := fmt.Sprintf("WHERE w = %d AND id %% %d = %d", writer, modulus, remainder)
	matches := func(id, _ int) bool { return id%modulus == remainder }
	switch choice := r.IntN(10); {
	case choice < 4 || index == 0:
		var rows []string
		first, count := 100*index, 1+r.IntN(12)
		for id := first; id < first+count; id++ {
			rows = append(rows, fmt.Sprintf("(%d, %d, 0, '2020-01-0%d')", writer, id, 1+r.IntN(2)))
		}
		return step{sql: "INSERT INTO t (w, id, v, day) VALUES " + strings.Join(rows, ", "), apply: func(s state) {
			for id := first; id < first+count; id++ {
				s[id] = 0
			}
		}}
	case choice < 6:
		return step{sql: "DELETE FROM t " + condition, apply: func(s state) { maps.DeleteFunc(s, matches) }}
	case choice < 9:
		return step{sql: "UPDATE t SET v = v + 1 " + condition, apply: func(s state) {
			for id, v := range s {
				if matches(id, v) {
					s[id]++
				}
			}
		}}
	}
	tag := fmt.Sprintf("tag_%d_%d", writer, index)
	return step{sql: "ALTER TABLE t CREATE TAG " + tag, apply: func(state) {}, tag: tag}
}

var (
	alterations = []string{
		"ALTER TABLE t ADD COLUMN extra TEXT", "ALTER TABLE t MODIFY v BIGINT", "ALTER TABLE t ADD PARTITION FIELD bucket(2, id)",
		"ALTER TABLE t RENAME COLUMN spare TO renamed", "ALTER TABLE t DROP COLUMN doomed", "ALTER TABLE t WRITE ORDERED BY id DESC",
	}
	calls = []string{
		compactAll, compactAll, expireAll,
		"CALL rewrite_data_files('t', options => map('min-input-files', '2', 'partial-progress.enabled', 'true'))",
		"CALL rewrite_data_files('t', 'sort', 'zorder(v, id)', map('rewrite-all', 'true'))",
		"CALL rewrite_data_files('t', 'sort', 'id', map('delete-file-threshold', '1', 'use-starting-sequence-number', 'false'), 'w = 0')",
		"CALL rewrite_position_delete_files('t', map('rewrite-all', 'true'))",
		"CALL expire_snapshots('t', NOW(6), 3, clean_expired_metadata => TRUE)",
		"CALL rewrite_manifests('t')", "CALL remove_orphan_files('t')", "CALL apply_lifecycle('t')",
		"CALL partition_stats('t')", "CALL compute_table_stats('t')", "CALL table_health('t')",
	}
)

// model is one seed's run.
type model struct {
	t      *testing.T
	steps  [writers][]step
	actors [][]string
	// states has each writer's states, of which the table must show the last, or with unsure the one before.
	states [writers][]state
	unsure [writers]bool
	// tags has for each tag its writer, and the index of that writer's state.
	tags map[string][2]int
}

func TestModel(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { runSeed(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func runSeed(t *testing.T, r *rand.Rand) {
	s3 := s3test.New(t, s3test.Options{}, "hot", "cold")
	s3.Setenv(t)
	config := server.Config{Warehouse: "s3://hot", StateDir: t.TempDir(), IO: "portable"}
	connect(t, config).run("CREATE TABLE t (w INT, id INT, v INT, day DATE, spare INT, doomed INT) PARTITIONED BY (day) TBLPROPERTIES ("+
		"'format-version' = '%d', 'lifecycle.partition-field' = 'day', 'lifecycle.time-zone' = 'UTC', 'lifecycle.cold-after' = '1d', "+
		"'lifecycle.cold-location' = 's3://cold', 'lifecycle.keep-hot-after-read' = '0d')", 2+r.IntN(2))
	m := newModel(t, r)
	m.replay(m.runChild(r, s3, workload{config, 1 + r.IntN(2), m.actors}))
	m.check(connect(t, config))

	// Whatever the failures left behind can be cleaned up, and only that.
	age(t, s3.Dir)
	connect(t, config).run("CALL remove_orphan_files('t'); CALL expire_snapshots('t', NOW(6), 2)")
	m.check(connect(t, config))
}

func newModel(t *testing.T, r *rand.Rand) *model {
	m := &model{t: t, tags: map[string][2]int{}}
	for writer := range writers {
		var statements []string
		for i := range 7 {
			m.steps[writer] = append(m.steps[writer], randomStep(r, writer, i))
			statements = append(statements, m.steps[writer][i].sql)
		}
		m.actors = append(m.actors, statements)
	}
	for actor := range 2 {
		var statements []string
		for _, alteration := range r.Perm(len(alterations) / 2)[:2] {
			statements = append(statements, calls[r.IntN(len(calls))], alterations[2*alteration+actor], selectAll, calls[r.IntN(len(calls))], calls[r.IntN(3)])
		}
		m.actors = append(m.actors, statements)
	}
	return m
}

func (m *model) runChild(r *rand.Rand, s3 *s3test.Server, w workload) (events []event) {
	text, err := json.Marshal(w)
	require.NoError(m.t, err)
	ctx, kill := context.WithCancel(m.t.Context())
	defer kill()
	var out, logs bytes.Buffer
	child := exec.CommandContext(ctx, os.Args[0])
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), workloadVariable+"="+string(text)), &out, &logs

	var requests atomic.Int64
	refuseAt, loseAt, killAt := 1+r.Int64N(200), 1+r.Int64N(200), 1+r.Int64N(500)
	s3.SetFaults(func(s3test.Request) s3test.Fault {
		switch requests.Add(1) {
		case killAt:
			kill()
		case refuseAt:
			return s3test.Fault{Status: http.StatusForbidden, Code: "AccessDenied"}
		case loseAt:
			return s3test.Fault{LoseReply: true}
		}
		return s3test.Fault{}
	})
	if err := child.Run(); ctx.Err() == nil {
		require.NoError(m.t, err, logs.String())
	}
	s3.SetFaults(nil)
	require.NotContains(m.t, logs.String(), "panic")
	for lines := bufio.NewScanner(&out); lines.Scan(); {
		var e event
		require.NoError(m.t, json.Unmarshal(lines.Bytes(), &e))
		events = append(events, e)
	}
	return events
}

// replay works out the writers' states from what the child acknowledged.
func (m *model) replay(events []event) {
	done := make([]int, len(m.actors))
	advance := func(writer int, s step) {
		next := maps.Clone(m.states[writer][len(m.states[writer])-1])
		s.apply(next)
		m.states[writer] = append(m.states[writer], next)
	}
	for writer := range writers {
		m.states[writer] = []state{{}}
	}
	var reads [][]string
	for _, e := range events {
		statement := m.actors[e.Actor][done[e.Actor]]
		m.t.Logf("actor %d: %s: %s", e.Actor, statement, cmp.Or(e.Error, "ok"))
		switch {
		case strings.Contains(e.Error, "AccessDenied"):
		case strings.Contains(e.Error, "needs a snapshot"):
			// The writer's first INSERT met the fault, so it has nothing to tag.
			require.Empty(m.t, m.states[e.Actor][len(m.states[e.Actor])-1])
		case e.Error != "":
			// Maintenance may give way, and a query may outlive its snapshot. No change may fail.
			require.Regexp(m.t, "^(CALL|SELECT)", statement, e.Error)
			require.Regexp(m.t, "another writer changed the table|NoSuchKey|does not exist", e.Error)
		case e.Actor < writers:
			s := m.steps[e.Actor][done[e.Actor]]
			if advance(e.Actor, s); s.tag != "" {
				m.tags[s.tag] = [2]int{e.Actor, len(m.states[e.Actor]) - 1}
			}
		case statement == selectAll:
			reads = append(reads, e.Rows)
		}
		done[e.Actor]++
	}
	for writer, steps := range m.steps {
		if m.unsure[writer] = done[writer] < len(steps); m.unsure[writer] {
			advance(writer, steps[done[writer]])
		}
	}
	for _, rows := range reads {
		m.match(rows, [writers]int{}, "a concurrent query")
	}
}

// match returns each writer's first state, from a given one on, that rows show.
func (m *model) match(rows []string, from [writers]int, what string) (found [writers]int) {
	shown := [writers]state{{}, {}}
	for _, row := range rows {
		var writer, id, v int
		_, err := fmt.Sscan(row, &writer, &id, &v)
		require.NoError(m.t, err)
		require.NotContains(m.t, shown[writer], id, "%s has a row twice", what)
		shown[writer][id] = v
	}
	for writer, states := range m.states {
		later := slices.IndexFunc(states[from[writer]:], func(s state) bool { return maps.Equal(s, shown[writer]) })
		require.GreaterOrEqual(m.t, later, 0, "%s shows %v for writer %d, whose states were %v", what, shown[writer], writer, states[from[writer]:])
		found[writer] = from[writer] + later
	}
	return found
}

func (m *model) check(c client) {
	var reached [writers]int
	var previous string
	for _, snapshot := range c.rows("SELECT snapshot_id, parent_id, operation FROM t$snapshots") {
		fields := strings.Fields(snapshot)
		found := m.match(c.rows("%s FOR VERSION AS OF %s", selectAll, fields[0]), reached, "snapshot "+snapshot)
		if fields[1] == previous && fields[2] == "replace" {
			require.Equal(m.t, reached, found, "snapshot %s changed rows", snapshot)
		}
		reached, previous = found, fields[0]
	}
	for tag, at := range m.tags {
		var from [writers]int
		from[at[0]] = at[1]
		require.Equal(m.t, at[1], m.match(c.rows("%s FOR VERSION AS OF '%s'", selectAll, tag), from, tag)[at[0]])
	}
	for writer, states := range m.states {
		if reached[writer] = len(states) - 1; m.unsure[writer] {
			reached[writer]--
		}
	}
	m.match(c.rows(selectAll), reached, "the table")
}
