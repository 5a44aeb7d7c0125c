// The types that only the page has. Those of the server's answers are in answers.d.ts.

type Child = import('./dom.js').Child;
type Params = Record<string, string | number | undefined>;

/** A place in the source, from the report or from the trace. */
type Frame = report.Frame & web.Frame;

/** A lane and a view of the timeline, once spans.js has unpacked them. */
interface Lane extends Omit<timeline.Lane, 'spans'> { spans: timeline.Span[] }
interface Zoom extends Omit<timeline.View, 'lanes'> { lanes: Lane[] }

/** An answer as api.js gives it. */
type Answer<Name extends keyof Answers> = Name extends 'zoom' ? Zoom : Answers[Name];
