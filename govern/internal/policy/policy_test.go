package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakesql/catalog"
)

var orders = catalog.Name{Database: "shop", Table: "orders"}

// properties reads "key=value key=value", without the Prefix.
func properties(text string) map[string]string {
	all := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		all[Prefix+key] = value
	}
	return all
}

func TestWhatIsOnUnlessAsked(t *testing.T) {
	for _, c := range []struct {
		server, table string
		isOurs        bool
		mode          Mode
		kinds         Set
	}{
		{"", "", true, On, Harmless},
		{"", "", false, Off, 0},
		{"window=01:00-02:00 daily-bytes=1GiB", "", false, Off, 0},
		{"", "mode=on", false, On, Harmless},
		{"", "lifecycle=true", false, On, Lifecycle.Set()},
		{"", "expiry=true clustering=false", true, On, Harmless&^Clustering.Set() | Expiry.Set()},
		{"orphans=true", "orphans=false", true, On, Harmless},
		{"orphans=true", "mode=off", true, Off, 0},
		{"mode=off", "expiry=true", true, Off, 0},
		{"mode=recommend", "", false, Recommend, Harmless},
		{"mode=off", "mode=ON", true, On, Harmless},
	} {
		p, err := Defaults{Server: properties(c.server)}.Of(orders, properties(c.table), c.isOurs)
		require.NoError(t, err)
		require.Equal(t, []any{c.mode, c.kinds}, []any{p.Mode, p.Kinds}, c)
	}
}

func TestTheNearestDefaultWinsAndEveryBudgetHolds(t *testing.T) {
	defaults := Defaults{Server: map[string]string{"hot-queries": "1", "daily-bytes": "3", "cluster-columns": "1"}, Databases: map[string]map[string]string{
		"*": properties("hot-queries=2 spark-above=1KiB"), "shop*": properties("hot-queries=3"), "SHOP": properties("hot-queries=4 daily-bytes=2"), "web": properties("mode=off"),
	}}
	require.NoError(t, defaults.Check())
	p, err := defaults.Of(orders, properties("daily-bytes=1 period.expiry=2h"), true)
	require.NoError(t, err)
	require.Equal(t, []any{On, 4.0, int64(1024), 1, 2 * time.Hour}, []any{p.Mode, p.HotQueries, p.SparkAboveBytes, p.ClusterColumns, p.Periods[Expiry]})
	require.Equal(t, []Budget{{"the server", 3}, {"database SHOP", 2}, {"table shop.orders", 1}}, p.Budgets)
}

func TestAWrongPropertyTurnsTheTableOff(t *testing.T) {
	for text := range strings.FieldsSeq(`mode=maybe expiry=yes period.expiry=0h period.vacuum=1h window=25:00-26:00 window=1:00-1:00 window=
		time-zone=Mars time-zone=Local daily-bytes=-1 daily-bytes=NaN hot-queries=0 min-distinct-ratio=NaN cluster-columns=99 expirey=true`) {
		p, err := Defaults{}.Of(orders, properties("orphans=true "+text), true)
		key, _, _ := strings.Cut(text, "=")
		require.ErrorContains(t, err, Prefix+key)
		require.Equal(t, Policy{Mode: Off}, p)
	}
	require.ErrorContains(t, Defaults{Databases: map[string]map[string]string{"[": nil}}.Check(), "the defaults of database [")
}

func TestWindows(t *testing.T) {
	const layout = "Mon 2006-01-02 15:04"
	for _, c := range [][4]string{
		{"22:00-06:00", "UTC", "Wed 2026-03-04 05:59", "Wed 2026-03-04 05:59"},
		{"22:00-06:00", "UTC", "Wed 2026-03-04 06:00", "Wed 2026-03-04 22:00"},
		{"22:00-06:00", "+08:00", "Wed 2026-03-04 06:00", "Wed 2026-03-04 14:00"},
		{"1:00-2:00, 12:30-13:00", "UTC", "Wed 2026-03-04 06:00", "Wed 2026-03-04 12:30"},
		{"Sat-Sun 00:00-24:00", "UTC", "Mon 2026-03-02 00:00", "Sat 2026-03-07 00:00"},
		{"fri 22:00-06:00", "UTC", "Sat 2026-03-07 03:00", "Sat 2026-03-07 03:00"},
		{"fri 22:00-06:00", "UTC", "Sat 2026-03-07 23:00", "Fri 2026-03-13 22:00"},
		{"04:00-05:00", "America/New_York", "Sat 2026-03-07 12:00", "Sun 2026-03-08 08:00"},
		{"always", "UTC", "Wed 2026-03-04 06:00", "Wed 2026-03-04 06:00"},
	} {
		p, err := Defaults{}.Of(orders, map[string]string{Prefix + "window": c[0], Prefix + "time-zone": c[1]}, true)
		require.NoError(t, err)
		now, err := time.Parse(layout, c[2])
		require.NoError(t, err)
		require.Equal(t, c[3], p.Opens(now).UTC().Format(layout), c)
	}
}

// FuzzWindows checks that any window that is accepted opens within a week, and is then open.
func FuzzWindows(f *testing.F) {
	f.Add("sat-mon 22:00-06:00, 12:00-12:01", uint32(1e9))
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		if p, err := (Defaults{}).Of(orders, map[string]string{Prefix + "window": text}, true); err == nil {
			now := time.Unix(int64(seconds), 0)
			opens := p.Opens(now)
			require.WithinRange(t, opens, now, now.AddDate(0, 0, 7))
			require.True(t, p.Opens(opens).Equal(opens))
		}
	})
}
