// Unpacks the spans of a zoom, which timeline/packed.go packed.

/** @param {string} text base64 @returns {Uint8Array<ArrayBuffer>} */
export function bytesOf(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** @param {string} packed @param {string[]} activities */
function unpack(packed, activities) {
  const bytes = bytesOf(packed);
  let at = 0, start = 0;
  // Times pass 32 bits, so there is no shifting.
  function next() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[at++];
      value += (byte & 127) * scale;
      if (!(byte >= 128)) return value;
    }
  }
  /** @type {timeline.Span[]} */
  const spans = [];
  while (at < bytes.length) {
    start += next();
    const length = next(), count = next(), longest = next(), covered = next(), activity = activities[next()], proc = next() - 1, rowAndCut = next();
    spans.push({
      start, end: start + length, count, longest: count === 1 ? length : longest, covered: count === 1 ? length : covered,
      activity, proc, row: rowAndCut >> 1, cut: (rowAndCut & 1) === 1,
      goroutine: next() || undefined, other: next() || undefined, other_stack: next() || undefined, stack: next() || undefined, text: next(), group: next(),
    });
  }
  return spans;
}

/** @param {timeline.View} zoom @returns {Zoom} */
export function withSpans(zoom) {
  return {...zoom, lanes: zoom.lanes?.map(lane => ({...lane, spans: unpack(lane.spans, zoom.activities)})) ?? []};
}
