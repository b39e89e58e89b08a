package paimon

import (
	"encoding/binary"
	"errors"
	"math"

	"lakesql/internal/types"
)

// binaryRow is how manifests store keys, partitions and statistics:
//
//	field count (4, big-endian) | kind (1) and null bits, padded to 8 | a slot of 8 for each field | longer values
//
// All after the count is little-endian, and offsets count from there.
type binaryRow []byte

const (
	slotBytes       = 8
	inlineDigits    = 18
	millisDigits    = 3
	microsPerMilli  = 1000
	nanosPerMicro   = 1000
	inlineTextFlag  = 0x80
	nullBitsStartAt = 8
)

var errDamagedRow = errors.New("a manifest holds a damaged key, partition or statistic")

func (r binaryRow) fields() int {
	if len(r) < 4 {
		return 0
	}
	return int(binary.BigEndian.Uint32(r))
}

func (r binaryRow) isNull(i int) bool {
	bit := i + nullBitsStartAt
	return 4+bit/8 < len(r) && r[4+bit/8]&(1<<(bit%8)) != 0
}

// value returns a field, which must have a type that isn't nested.
func (r binaryRow) value(i int, t dataType) (types.Value, error) {
	sqlType, _ := t.sql()
	at := (r.fields()+nullBitsStartAt+63)/64*slotBytes + i*slotBytes
	if i >= r.fields() || 4+at+slotBytes > len(r) || len(t.children) > 0 {
		return types.Value{}, errDamagedRow
	}
	row := r[4:]
	if r.isNull(i) {
		return types.NullValue(sqlType), nil
	}
	slot := binary.LittleEndian.Uint64(row[at:])
	outside := func(length uint64) (data []byte, err error) {
		if slot>>32+length > uint64(len(row)) {
			return nil, errDamagedRow
		}
		return row[slot>>32:][:length], nil
	}
	value, n := types.Value{Type: sqlType}, int64(slot)
	switch kind := sqlType.Kind; {
	case sqlType.IsText() && row[at+7]&inlineTextFlag != 0:
		value.S = string(row[at:][:min(row[at+7]&^inlineTextFlag, slotBytes-1)])
		return value, nil
	case sqlType.IsText():
		data, err := outside(uint64(uint32(slot)))
		value.S = string(data)
		return value, err
	case kind == types.Float:
		value.F = float64(math.Float32frombits(uint32(slot)))
		return value, nil
	case kind == types.Double:
		value.F = math.Float64frombits(slot)
		return value, nil
	case kind == types.Decimal && t.size > inlineDigits:
		data, err := outside(uint64(uint32(slot)))
		if err != nil || len(data) == 0 {
			return value, errDamagedRow
		}
		value.N, _ = types.FromBigEndian(data)
		return value, nil
	case kind == types.Bool:
		n &= 1
	case kind == types.Int:
		n = n << (64 - sqlType.Bits) >> (64 - sqlType.Bits)
	case kind == types.Date:
		n = int64(int32(slot))
	case kind == types.Time:
		n = int64(int32(slot)) * microsPerMilli
	case sqlType.HasDate() && t.size >= 0 && t.size <= millisDigits:
		n *= microsPerMilli
	case sqlType.HasDate():
		millis, err := outside(slotBytes)
		if err != nil {
			return value, err
		}
		n = int64(binary.LittleEndian.Uint64(millis))*microsPerMilli + int64(uint32(slot))/nanosPerMicro
	}
	value.N = types.Wide(n)
	return value, nil
}

// values returns all fields, whose types are those of some of a schema's columns.
func (r binaryRow) values(s *schema, columns []int) (values []types.Value, err error) {
	values = make([]types.Value, len(columns))
	for i := 0; i < len(columns) && err == nil; i++ {
		values[i], err = r.value(i, s.Fields[columns[i]].Type)
	}
	return values, err
}
