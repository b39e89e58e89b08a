package parquet

func greatest(codes []uint32) uint32 { return greatestPortable(codes) }

func gatherWords(out, entries []uint64, codes []uint32) { gatherWordsPortable(out, entries, codes) }

func widenInt32s(out []int64, in []int32) { widenInt32sPortable(out, in) }
