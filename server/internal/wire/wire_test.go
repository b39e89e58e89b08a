package wire

import (
	"bufio"
	"bytes"
	"math"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"lakesql/internal/types"
	"lakesql/internal/vector"
	"lakesql/planner"
)

// recorder is a socket that keeps what is written to it.
type recorder struct {
	net.Conn
	written *bytes.Buffer
}

func (r recorder) Write(data []byte) (int, error) { return r.written.Write(data) }

func (recorder) SetWriteDeadline(time.Time) error { return nil }

func loop() *packets {
	written := &bytes.Buffer{}
	return &packets{socket: recorder{written: written}, reader: bufio.NewReader(written)}
}

func TestPayloadsOfAnyLengthComeBackWhole(t *testing.T) {
	p := loop()
	for _, length := range []int{0, 1, maxPayloadBytes - 1, maxPayloadBytes, maxPayloadBytes + 1} {
		payload := bytes.Repeat([]byte{byte(length)}, length)
		p.end(append(p.begin(), payload...))
		p.flush()
		read, err := p.read(math.MaxInt32)
		require.NoError(t, err)
		require.True(t, bytes.Equal(payload, read), length)
	}
}

func TestLongPayloadIsPassedOver(t *testing.T) {
	p := loop()
	p.end(append(p.begin(), make([]byte, maxPayloadBytes+5)...))
	p.end(append(p.begin(), "next"...))
	p.flush()
	_, err := p.read(100)
	require.ErrorIs(t, err, errPacketTooLarge)
	next, err := p.read(100)
	require.NoError(t, err)
	require.Equal(t, "next", string(next))
}

func TestLengthsComeBack(t *testing.T) {
	for _, length := range []int{0, 250, 251, 1<<16 - 1, 1 << 16, 1 << 24} {
		in := &fields{rest: appendText(nil, make([]byte, length))}
		require.Equal(t, length, len(in.text()))
		require.NoError(t, in.err)
		require.Empty(t, in.rest)
	}
}

// A value has the same binary form in a row as in a parameter.
func TestBinaryValuesReadBackAsParameters(t *testing.T) {
	for _, value := range []types.Value{
		types.IntValue(types.Int32Type, math.MinInt32),
		types.IntValue(types.Int64Type, math.MinInt64),
		{Type: types.Uint64Type, N: types.Int128{Lo: math.MaxUint64}},
		types.IntValue(types.DecimalType(9, 4), -5),
		types.DoubleValue(-0.1),
		types.IntValue(types.DateType, -1),
		types.IntValue(types.DatetimeType, -1),
		types.IntValue(types.TimeType, -(100*types.MicrosPerHour + 7)),
		types.StringValue("é"),
	} {
		row := appendBinaryRow(nil, []planner.Column{{Type: value.Type}}, &vector.Batch{Len: 1, Columns: []*vector.Vector{vector.NewConstant(value, 1)}}, 0)
		field, in := describe(value.Type), &fields{rest: row[2:]}
		require.Equal(t, value.String(), readParameter(in, field.code, field.flags&flagUnsigned != 0).String())
		require.Empty(t, in.rest)
	}
}

func TestTextRowsPrintAsVectorsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		valueType := rapid.SampledFrom([]types.Type{types.DateType, types.Int64Type, types.DecimalType(18, rapid.IntRange(0, 9).Draw(t, "scale"))}).Draw(t, "type")
		column, format := vector.New(valueType, 200), &textRows{}
		number := rapid.OneOf(rapid.Int64Range(-1e6, 2e8), rapid.SampledFrom([]int64{0, 4096, 99_999_999, 1e8}))
		copy(column.I64, rapid.SliceOfN(number, column.Len, column.Len).Draw(t, "values"))
		for row := range column.Len {
			printed := format.appendRow([]byte("kept"), nil, &vector.Batch{Columns: []*vector.Vector{column}}, row)
			require.Equal(t, appendText([]byte("kept"), column.AppendText(nil, row)), printed)
		}
	})
}

func FuzzParameters(f *testing.F) {
	f.Add(uint8(2), []byte{0, 1, typeLong, 0, typeDatetime, 0, 1, 2, 3, 4, 4, 0xe8, 7, 1, 31})
	f.Add(uint8(1), []byte{0, 1, typeDecimal, 0, 4, '-', '1', '.', '5'})
	f.Fuzz(func(t *testing.T, count uint8, payload []byte) {
		statement := &preparedStatement{parameters: int(count)}
		values, err := statement.readParameters(&fields{rest: payload}, func(text []byte) (string, error) { return string(text), nil })
		if err == nil {
			require.Len(t, values, int(count))
		}
	})
}

func FuzzLogin(f *testing.F) {
	f.Add(append(append([]byte{0x08, 0x82, 0x28, 0}, make([]byte, 28)...), "root\x00\x02abdb\x00plugin\x00"...))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if claim, flags, err := readLogin(payload); err == nil {
			require.Zero(t, flags&^capabilities)
			require.Less(t, len(claim.user)+len(claim.answer)+len(claim.database)+len(claim.plugin), len(payload))
		}
	})
}
