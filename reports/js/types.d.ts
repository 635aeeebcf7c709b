// What the page is given. report.schema.json explains the fields; null stands for a part left out for size.

export type Verdict = "pass" | "fail" | "inconclusive" | "skipped";
export type Result = "held" | "violated" | "unknown" | "skipped";
export type Outcome = "ok" | "fail" | "info";
export type Tone = "good" | "bad" | "doubt" | "plain";
export type Content = Node | string | false | null | undefined;

export interface Span {
  kind: "call" | "hold" | "lease" | "fault" | "mark";
  from: number;
  to: number;
  label: string;
  outcome?: Outcome;
  culprit?: boolean;
  given_up?: number;
  began_earlier?: boolean;
  goes_on?: boolean;
}

export interface Lane {
  process: number;
  spans: Span[];
}

export interface Naming {
  when: (time: number) => string;
  length: (time: number) => string;
  who: (process: number) => string;
}

export interface Picture {
  at: number;
  damage: { amount: string; what: string }[];
  overlaps: [number, number][];
  lanes: Lane[];
  omitted_spans: number;
}

export interface StoryLine {
  time: number;
  process: number;
  kind: "command" | "fault" | "note";
  text: string;
  f?: string;
  reply?: string;
  repeats?: number;
  omitted?: number;
}

export interface Witness {
  summary: string;
  trial: number;
  replay?: string;
  causes?: string[];
  tolerated_by?: string;
  fix?: string;
  story: StoryLine[] | null;
  omitted_lines: number;
  unit?: "line" | "entry";
  picture?: Picture | null;
}

export interface Check {
  result: Result;
  reason?: string;
  required: boolean;
  expected: boolean;
  fails: boolean;
  rule?: string;
  violations: number;
  tolerated: number;
  tolerated_by?: Record<string, number>;
  allowed_by?: string;
  change?: "new" | "mended" | "unchanged";
  witness?: Witness;
  other_witnesses?: Witness[];
}

export interface Timeline extends Record<Outcome, number[]> {
  bucket_ms: number;
  p50_ms: (number | null)[];
  p99_ms: (number | null)[];
  faults: Record<string, [number, number][]>;
}

export interface Exhaustive {
  decisions: number;
  complete: boolean;
  covered_decisions: number;
  clients: number;
  calls: number;
  varied: string[];
  not_varied: string[];
}

export type Percentiles = Record<"p50" | "p90" | "p99" | "p999" | "max", number>;

export interface Pace {
  length_ms: number;
  offered_per_s: number;
  achieved_per_s: number;
  latency_ms?: Percentiles;
  bottleneck?: "lockstep" | "clients" | "server";
}

export interface Load {
  measured_ms: number;
  successes_per_s?: number;
  commands_per_success?: number;
  retries_per_success?: number;
  operations: Record<string, { calls_per_s: number; ok_per_s: number; commands_per_ok?: number; retries_per_ok?: number }>;
  time_to_acquire_ms?: Percentiles;
  hand_over_ms?: Percentiles;
  longest_wait_ms?: number;
  recovery: Record<string, { faults: number; unrecovered: number; time_ms: Percentiles }>;
  server_cpu_per_success_ms?: number;
  server_busy?: number;
  harness_busy?: number;
  restocking?: number;
  bottleneck?: Pace["bottleneck"];
  open_loop?: Pick<Pace, "offered_per_s" | "achieved_per_s"> & {
    unserved: number;
    start_delay_ms?: Percentiles;
    steps: Pace[];
  };
}

export interface Run {
  scenario: string;
  recipe: string;
  mode: "sim" | "live" | "jepsen";
  server: string;
  verdict: Verdict;
  reasons: string[];
  notes: string[];
  not_tested?: string[];
  errors?: Record<string, number>;
  seed: number;
  trials: number;
  digest: string;
  history?: string;
  determinism?: { reruns: number; repeats: boolean; difference?: string };
  exhaustive?: Exhaustive;
  calls: Record<Outcome, number>;
  fail_reasons: Record<string, number>;
  info_causes: Record<string, number>;
  latency_ms: Record<string, Percentiles>;
  seconds: number;
  commands: number;
  commands_per_s: number;
  calls_per_s?: number;
  fairness?: number;
  load?: Load;
  interrupted?: true;
  counts?: Record<string, number>;
  failed_tasks: number;
  stalls: number;
  faults: Record<string, number>;
  timeline?: Timeline | null;
  checks: Record<string, Check>;
  gates?: Record<string, { result: Result; summary: string }>;
}

export type Measure = "throughput" | "p99_ms" | "fairness" | "commands" | "server_cpu_us" | "p50_ms" | "achieved_per_s";
export type Spread = { median: number; min: number; max: number; samples: number[] };
export type Figures = Partial<Record<Measure, Spread>>;
export type Vary = { key: string; values: number[] };

export interface Survival {
  outcome: "held" | "excused" | "broken" | "unshown" | "moot";
  mode: "sim" | "live";
  broken: string[];
  excused: string[];
  unjudged?: string[];
  evidence?: Record<"trials" | "ok" | "refused" | "unknown" | "faults", number>;
  run?: number;
  reason?: string;
}

export interface Contender {
  recipe: string;
  safety: "safe" | "unproven" | "unsafe";
  place?: number;
  best: Measure[];
  survival: Record<string, Survival>;
  figures: Figures;
  fell_behind?: boolean;
  missed_rounds?: number;
  curve?: Figures[];
  curve_missed_rounds?: number[];
}

export interface Comparison {
  scenario: string;
  server: string;
  load: string;
  unit: string;
  repeats: number;
  headline?: string;
  recommended?: string[];
  conclusion: string[];
  notes: string[];
  required: string[];
  columns: string[];
  vary?: Vary;
  recipes: Contender[];
}

export interface PageData {
  comparison?: Comparison;
  /** With a comparison: the index in report.json of each of `runs`. */
  kept?: number[];
  verdict: Verdict;
  /** Counts every run, those left out too. */
  verdicts: Partial<Record<Verdict, number>>;
  shard?: { index: number; count: number };
  /** What each check demands, by its name. */
  promises: Record<string, string>;
  left_out: Partial<Record<"run" | "story" | "picture" | "timeline", number>>;
  runs: Run[];
}

/** A witness, with the check and the run that it belongs to, and the id of its card. */
export interface Finding {
  id: string;
  run: Run;
  name: string;
  check: Check;
  witness: Witness;
}

/** As much of a Chart.js chart as the page's plugin touches. */
export interface DrawnChart {
  ctx: CanvasRenderingContext2D;
  chartArea: { left: number; right: number; top: number; bottom: number };
  scales: Record<"x" | "y", { getPixelForValue(value: number): number }>;
  isDatasetVisible(index: number): boolean;
}

export type ChartPoint = { datasetIndex: number; index: number };
type TooltipItem = { dataIndex: number; dataset: { label: string }; parsed: { y: number } };

export interface TooltipTexts {
  title(items: TooltipItem[]): string;
  label(item: TooltipItem): string;
  footer(items: TooltipItem[]): string[];
}

/** As much of a Chart.js chart as it takes to move its tooltip. */
export interface Chart extends DrawnChart {
  data: { datasets: { data: { y: number | null }[] }[] };
  tooltip: {
    title?: string[];
    body?: { lines: string[] }[];
    footer?: string[];
    setActiveElements(points: ChartPoint[], at: { x: number; y: number }): void;
  };
  setActiveElements(points: ChartPoint[]): void;
  update(): void;
}

declare global {
  interface Window {
    Chart?: new (canvas: HTMLCanvasElement, config: object) => Chart;
  }
}
