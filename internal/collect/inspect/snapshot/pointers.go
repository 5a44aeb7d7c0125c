package snapshot

import "slices"

// findHeapPointers fills Pointers for the heap and the globals.
func (s *Snapshot) findHeapPointers() {
	var words uint64
	for i := range s.Spans {
		if span := &s.Spans[i]; span.Data != nil {
			span.FirstWord = words
			words += (span.Size/word + 64) &^ 63
		}
	}
	s.Pointers = NewBits(words)

	// The Green Tea collector keeps its marks after the bitmap, which leaves room for fewer objects.
	const greenTeaMarks = 128
	greenTea := slices.ContainsFunc(s.Spans, func(span Span) bool {
		return span.Data != nil && 16 <= span.ObjectSize && span.ObjectSize <= maxHeaderless &&
			uint64(span.objects) < (span.Size-span.Size/64)/span.ObjectSize
	})
	for i := range s.Spans {
		switch span := &s.Spans[i]; {
		case span.Data == nil || span.ObjectSize == 0:
		case span.ObjectSize > maxHeaderless:
			s.markByHeaders(span)
		case greenTea && span.ObjectSize >= 16:
			s.markByBitmap(span, span.Data[span.Size-span.Size/64-greenTeaMarks:][:span.Size/64])
		default:
			s.markByBitmap(span, span.Data[span.Size-span.Size/64:])
		}
	}
	for _, span := range s.Globals {
		s.markGlobals(span)
	}
}

func (s *Snapshot) markByBitmap(span *Span, bitmap []byte) {
	for i := range uint64(len(bitmap)) / 8 {
		s.Pointers[span.FirstWord/64+i] = le.Uint64(bitmap[8*i:])
	}
}

func (s *Snapshot) markByHeaders(span *Span) {
	for i := range uint64(span.objects) {
		if !span.isAllocated(i) {
			continue
		}
		base := span.Base + i*span.ObjectSize
		start, end := base+span.Header(), base+span.ObjectSize
		mask := s.Types.MaskAt(span.Descriptor(base), end-start)
		if mask == nil { // it is being allocated
			s.markLoosely(span, start, end)
			continue
		}
		for at := start; at+mask.Size <= end; at += mask.Size {
			first := span.Bit(at)
			for _, offset := range mask.Offsets {
				s.Pointers.Add(first + uint64(offset))
			}
		}
	}
}

func (s *Snapshot) markGlobals(span *Span) {
	words := span.Size / word
	mask := s.read(span.largeType, (words+7)/8)
	if mask == nil {
		s.markLoosely(span, span.Base, span.Base+span.Size)
		return
	}
	for i := range words {
		if mask[i/8]>>(i%8)&1 != 0 {
			s.Pointers.Add(span.FirstWord + i)
		}
	}
}

// markLoosely takes every word that points into an object for a pointer.
func (s *Snapshot) markLoosely(span *Span, start, end uint64) {
	for bit := span.Bit(start); bit < span.Bit(end); bit++ {
		if s.IsObject(span.Word(bit)) {
			s.Pointers.Add(bit)
		}
	}
}
