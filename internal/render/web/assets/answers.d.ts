// The server's answers, for the type checker. Times are nanoseconds unless named otherwise.

type Child = import('./dom.js').Child;
type Params = Record<string, string | number | undefined>;

interface Frame { function: string; file?: string; line?: number; module?: string; version?: string; source?: string; standard?: boolean }
interface Vital { Label: string; Text: string }
interface Cost { flat: number; cum: number }

interface Finding {
  id: string; check: string; severity: 'problem' | 'note'; summary: string; fix: string; ignored?: boolean;
  cost: { of: string; share: number };
  culprit?: Frame; places?: (Frame & { role: string })[]; stack: Frame[] | null; evidence: string[] | null; estimate?: string; absent?: string[];
}

interface Report {
  inputs: { name: string; kind: string }[] | null;
  warnings: string[] | null;
  ruled_out: { check: string; why: string }[] | null;
  not_measured: { what: string; how: string }[] | null;
  requests?: { count: number; tail_share: number };
  load?: { series?: { second: number; rate: number; errors: number; p50_ms?: number; p99_ms?: number }[] };
  gc?: { cycles: number; cpu_share?: number; pause_max_ms?: number; live_last_bytes?: number };
  memory?: { in_use_bytes: number; allocated_bytes_per_second?: number; bytes_per_request?: number };
  scheduler?: { latency_p99_ms?: number; mean_queue: number };
  goroutines?: { count: number; groups: (Frame & { count: number; state?: string; growth?: number })[] | null };
}

interface CompareRow { label: string; before: string; after: string; change: string; p: string; verdict: string; nested: boolean }
interface CompareTable { title: string; rows: CompareRow[] }
interface Comparison {
  title: string; basis: string; summary: string; gate?: string[]; trust?: string[]; warnings?: string[];
  metrics?: CompareTable[]; moves?: CompareTable[];
  fates?: { fate: string; severity: string; summary: string; detail: string }[];
}

interface Wording {
  name: string; what?: string[]; how?: string[]; verdict: string; report: Report; findings?: Finding[];
  load_vitals?: Vital[]; tables?: { title: string; rows: string[][] }[];
}
interface Summary extends Wording {
  vitals?: Vital[]; in_fleet?: boolean;
  time_rows?: { Label: string; Typical: number; Slowest: number }[]; tail_name: string;
  activities: { Key: string; Label: string }[];
  trace: boolean; profiles?: string[]; comparison?: Comparison; diffs?: string[];
}

interface Difference { summary: string; finding?: string; culprit?: Frame; value?: number; median?: number; own?: string; usual?: string }
interface Outlier { row: number; command: string; differences: Difference[] }
interface FleetCell { value: number; text: string; differs?: boolean }
interface FleetRow { name: string; target?: string; cells: Record<string, FleetCell | undefined> }
interface Fleet {
  verdict?: string; outliers?: Outlier[]; columns?: { key: string; title: string }[]; rows: FleetRow[]; median?: FleetRow;
  silences?: { names: string[]; why: string }[]; mixed?: { name: string; values: { value: string; instances: string[] }[] }[]; tellers: Record<string, number | undefined>;
}

interface Story {
  handler: string; goroutine: number; start: number; latency: number; weight: number; unfinished?: boolean; time: number[];
  spans?: [start: number, length: number, cause: number, count: number][];
}
interface Cause {
  activity: string; blocker?: string; reason?: string; culprit?: number; ender?: number;
  at?: number[]; via?: number[]; by?: number[]; doing?: number;
}
interface Stories { duration: number; requests: Story[]; causes: Cause[]; frames: Frame[] }

interface FlameFrame { function: string; short: string; file?: string; origin: string; module?: string }
interface FlameStack { frames: number[]; value: number; base?: number }
interface Flame { sample: string; unit: string; total: number; footprint?: number; frames: FlameFrame[] | null; stacks: FlameStack[] | null }
interface Graph {
  width: number; height: number; dropped: number; total: number; unit: string;
  nodes: (FlameFrame & Cost & { label: string; x: number; y: number; width: number; height: number })[] | null;
  edges: { from: number; to: number; value: number; indirect?: boolean; points: { x: number; y: number }[] }[] | null;
}
interface Listing extends Cost { function: string; file?: string; note?: string; lines: (Cost & { line: number; text?: string })[] | null }
interface Routine extends Cost {
  function: string;
  blocks: { file?: string; line?: number; inlined?: string; text?: string; instructions: (Cost & { address: number; text: string })[] }[];
}

type Times = Record<string, number | undefined>;
interface Span {
  start: number; end: number; longest: number; covered: number; count: number; activity: string; proc: number;
  goroutine?: number; other?: number; other_stack?: number; stack?: number; text?: number; group?: number; row?: number; cut?: boolean;
}
interface Lane { kind: string; name: string; id: number; group?: number; rows: number; hidden?: number; spans: Span[] | null }
interface Zoom {
  from: number; to: number; width: number; coarse: boolean; goroutines: number; lanes: Lane[] | null;
  counters: { name: string; values: number[] }[];
  arrows?: { start: number; end: number; from: number; to: number; from_proc: number; to_proc: number }[];
  messages?: { time: number; text: string }[];
  texts: Record<number, string>; groups: Record<number, string>;
}
interface PackedZoom extends Omit<Zoom, 'lanes'> { activities: string[]; lanes: (Omit<Lane, 'spans'> & { spans: string })[] | null }
interface Group { id: number; function: string; system?: boolean; count: number; times: Times }
interface Annotation { activity: string; name: string; count: number; total: number; slowest: Span[] }
interface Trace { duration: number; events: number; procs: number; goroutines: number; groups?: Group[]; annotations?: Annotation[] }

interface Answers {
  summary: Summary;
  fleet: Wording & { fleet: Fleet; report: { fleet: { unanswered: unknown[] } } };
  requests: Stories;
  memory: {
    cycles?: { start: number; mark: number; goal: number; live: number; forced?: boolean }[];
    from_log: boolean; moments?: number[]; sites?: (Frame & { in_use: number[] })[];
  };
  profile: { flame: Flame; samples: string[]; labels?: { text: string; filter: string; total: number }[]; warnings?: string[] };
  graph: Graph;
  source: Listing[];
  disassembly: Routine[];
  diff: { flame: Flame; per?: string; footprintBefore?: number; benchmark?: string; ops?: number }[];
  trace: Trace;
  zoom: Zoom;
  stack: Frame[];
  group: { id: number; start: number; end: number; times: Times }[];
  mmu: { Window: number; Utilization: number; Start: number }[];
}

interface Reply { answer?: unknown; error?: string }
interface Bundle {
  replies: Record<string, Reply | undefined>;
  windows?: { from: number; to: number; start: number; latency: number; goroutine: number; key: string }[];
}
