// The parts of the API's replies that the dashboard reads. openapi.json has all but those of /dashboard/.

export interface StoredFile { name: string; size: number; sha256: string }
export interface Round { state: string; stage?: number; repair?: number; code?: string; ended_at?: string }
export interface JournalEvent { time: string; type: string; code?: string; message?: string }

export interface Wait {
  excerpt: string; until?: string; paused?: boolean; idle?: boolean;
  behind?: { id: string; excerpt: string; status: string; code: string };
}

export interface Job {
  id: string; key: string; lane: string; kind: string; action?: string; batch?: string;
  status: string; code: string; message: string; next: string; must_act: boolean;
  conversation_id: string; alias: string; proof: string; model_requested: string; model_observed: string; tool?: string;
  rounds: Round[]; verbs: string[]; sent: boolean; excerpt?: string; aside?: boolean;
  prompt?: string; answer: string; data?: unknown; sources?: { title: string; url: string }[]; artifacts?: StoredFile[];
  pool?: string; resume_at?: string; needs?: string[]; waits_for?: string; wait?: Wait;
  incident?: { id: string; state: string; branch?: { child_id: string } };
  created_at: string; updated_at: string; held_at: string | null;
}

export interface JobDetail extends Job {
  note?: string; sent_prompt?: string; partial_answer?: string; answer_html: string; file_pass: string; result?: unknown;
  amendments?: { at: string; old_prompt: string }[];
  attachments?: StoredFile[]; evidence?: StoredFile[];
  journal: JournalEvent[];
}

export interface JobPage {
  jobs: (Job & { place: number })[]; next_cursor: string; total: number; search: boolean; scanned: number;
  since: string; behind: boolean;
}

export interface Lane {
  name: string; worker: string; browser: boolean; paused: boolean; counts: Record<string, number>; active: Job[];
  due: boolean; members?: string[]; holds: Record<string, number>; must_act: number;
}

export interface Failures { groups: { code: string; count: number; newest: Job }[] }

export interface Conversation {
  key: string; id: string; alias: string; title: string; lane: string; first_job: string; turns: number; abandoned: boolean;
  updated_at: string; opening?: string;
}

export interface Turn {
  prompt: string; answer: string; answer_html: string; job?: Job; file_pass?: string;
  partial?: boolean; error?: string; gap_before?: boolean; forgotten?: boolean;
}

export interface ConversationDetail extends Conversation { transcript: Turn[]; queued: Job[]; readAt: number }

export interface Batch {
  name: string; rows: number; counts: Record<string, number>; finished: boolean; incomplete: boolean; seconds_left: number | null;
  created_at?: string; changed_at?: string;
}

export interface Row { number: number; input?: Record<string, unknown>; job_id: string; job?: Job }

export interface Started {
  name: string; queued: number; existing: number; dropped: number; unsent: number; notes: string[]; preview: { prompt: string }[] | null;
}

export interface Hold { lane: string; kind: string; code: string; from: number; to?: number }

export interface NightPart {
  finishes: string[]; lanes: string[]; cursor: string; more: boolean;
  changes: { subject: string; time: string; lane: string; kind: string; code: string }[];
}

/** A field in openapi.json. */
export interface Property { type?: string | string[]; $ref?: string; format?: string; description?: string; items?: Property }

export type Child = Node | string | false | null | undefined | Child[];

export interface Page {
  /** Reads what the page shows. It gives true if there is more to read at once. */
  load(): Promise<boolean | void>;
  view(): Child;
  title(): string;
  /** The job whose answer it shows while that is written. */
  streamed?(): string;
}

export type PageMaker = (name: string, query: URLSearchParams) => Page;

/** Where a person was in a page: the focused link as a selector, and how far from the window's top that was. */
export interface Place { scroll: number; focus: string; top: number }
