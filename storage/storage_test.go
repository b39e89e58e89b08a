package storage_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakesql/storage"
)

func TestOddNamesRoundTrip(t *testing.T) {
	eachStore(t, func(f fixture) {
		names := []string{"a b", "a+b", "100%", "a%20b", "k=v%2Fw/x", "what?", "#1", "żółć/数据", "a&b<c>'\"", "~!$(),;:@"}
		var urls []string
		for _, name := range names {
			object := f.put(name, []byte(name))
			require.EqualValues(f, len(name), object.SizeBytes)
			f.requireContent(name, []byte(name))
			urls = append(urls, object.URL)
		}
		slices.Sort(names)
		require.Equal(f, names, f.names(f.List(f.Context(), f.root)))
		for object := range f.List(f.Context(), f.root) {
			_, err := f.ReadRange(f.Context(), object, 0, 1)
			require.NoError(f, err, "a listed version is one that reads accept")
		}
		require.NoError(f, f.Delete(f.Context(), append(urls, f.root+"missing")...))
		require.NoError(f, f.Delete(f.Context(), f.root+"missing"))
		require.Empty(f, f.names(f.List(f.Context(), f.root)))
	})
}

func TestListAndGlob(t *testing.T) {
	eachStore(t, func(f fixture) {
		all := []string{"t.csv", "t/a.pq", "t/b.pq", "t/y=1.pq", "t/y=1/c.pq", "t/y=2/d/e.pq", "t/y=2/f.txt", "t2/g.pq"}
		for _, name := range all {
			f.put(name, nil)
		}
		f.requireContent("t.csv", nil)
		require.Equal(f, all, f.names(f.List(f.Context(), f.root)))
		require.Equal(f, all[1:7], f.names(f.List(f.Context(), f.root+"t")))
		require.Empty(f, f.names(f.List(f.Context(), f.root+"nothing")))
		require.Empty(f, f.names(f.List(f.Context(), f.root+"t.csv")))
		for pattern, want := range map[string][]string{
			"t/*.pq": all[1:4], "t/**/*.pq": all[1:6], "t/y=?/*": {all[4], all[6]},
			"{t,t2}/[ag].pq": {all[1], all[7]}, "t/a.pq": all[1:2], "**": all,
		} {
			require.Equal(f, want, f.names(f.Glob(f.Context(), f.root+pattern)), pattern)
		}
		err := firstError(f.Glob(f.Context(), f.root+"t/*.orc"))
		require.ErrorIs(f, err, storage.ErrNotFound)
		require.ErrorContains(f, err, f.root+"t/*.orc: no file matches")
		for _, name := range []string{"t", "t/", "missing", "t.csv/x"} {
			_, err := f.Stat(f.Context(), f.root+name)
			require.ErrorIs(f, err, storage.ErrNotFound, name)
			require.ErrorContains(f, err, name)
		}
	})
}

func TestReadRange(t *testing.T) {
	eachStore(t, func(f fixture) {
		data := randomBytes(1_000_000)
		object := f.put("x", data)
		for _, r := range [][2]int64{{0, 0}, {0, 1}, {999_999, 1}, {12, 900_001}} {
			got, err := f.ReadRange(f.Context(), object, r[0], r[1])
			require.NoError(f, err)
			require.True(f, string(data[r[0]:][:r[1]]) == string(got))
		}
		for _, r := range [][2]int64{{-1, 5}, {5, -1}, {999_999, 2}, {1, 1<<63 - 1}} {
			_, err := f.ReadRange(f.Context(), object, r[0], r[1])
			require.ErrorContains(f, err, object.URL+": truncated")
		}

		f.put("x", data[:500])
		_, err := f.ReadRange(f.Context(), object, 0, 10)
		require.ErrorIs(f, err, storage.ErrChanged)
		object.Version = ""
		_, err = f.ReadRange(f.Context(), object, 400, 200)
		require.ErrorContains(f, err, "truncated")
	})
}

func TestPutIfAbsentHasOneWinner(t *testing.T) {
	eachStore(t, func(f fixture) {
		var winners, winner atomic.Int32
		var writers sync.WaitGroup
		for i := range int32(8) {
			writers.Go(func() {
				if err := f.PutIfAbsent(f.Context(), f.root+"d/v1.json", fmt.Append(nil, i)); err != nil {
					assert.ErrorIs(f, err, storage.ErrExists)
					return
				}
				winners.Add(1)
				winner.Store(i)
			})
		}
		writers.Wait()
		require.EqualValues(f, 1, winners.Load())
		f.requireContent("d/v1.json", fmt.Append(nil, winner.Load()))
		require.Equal(f, []string{"d/v1.json"}, f.names(f.List(f.Context(), f.root)))
	})
}

func TestWriter(t *testing.T) {
	eachStore(t, func(f fixture) {
		for _, sizeBytes := range []int{0, 1000, 9 << 20} {
			data, name := randomBytes(sizeBytes), fmt.Sprint("size", sizeBytes)
			for _, commit := range []bool{false, true} {
				w, err := f.Create(f.Context(), f.root+name)
				require.NoError(f, err)
				for part := range slices.Chunk(data, 700_001) {
					_, err := w.Write(part)
					require.NoError(f, err)
				}
				_, err = f.Stat(f.Context(), f.root+name)
				require.ErrorIs(f, err, storage.ErrNotFound)
				if commit {
					require.NoError(f, w.Commit())
				}
				w.Abort()
				require.Error(f, w.Commit())
				require.EqualValues(f, sizeBytes, w.SizeBytes())
			}
			f.requireContent(name, data)
		}
		require.Equal(f, []string{"size0", "size1000", "size9437184"}, f.names(f.List(f.Context(), f.root)))
		for object := range f.Glob(f.Context(), f.root+"size9*") {
			_, err := f.ReadRange(f.Context(), object, 8<<20-5, 10)
			require.NoError(f, err, "a multipart object's listed version is one that reads accept")
		}
	})
}

func TestBadURLs(t *testing.T) {
	client := newClient(t, storage.Options{})
	for url, cause := range map[string]string{
		"":                         "empty",
		"sftp://host/key":          "sftp:// URLs are not supported",
		"gs://me:hunter2@bucket/x": "no credentials",
		"gs://Bucket/x":            "name is not valid",
		"az://me:hunter2@box/x":    "no credentials",
		"az://box?sig=hunter2":     "no credentials",
		"ftp://me:hunter2@host/x":  "ftp:// URLs are not supported",
		"s3://me:hunter2@bucket/x": "no credentials",
		"s3://me:hunter2/x@bucket": "no credentials",
		"s3:///key":                "name is not valid",
		"file://host/x":            "no host",
	} {
		_, err := client.ReadAll(t.Context(), url)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
