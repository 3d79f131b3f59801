// The parts of the API's replies that the dashboard reads. openapi.json has them all.

export interface StoredFile { name: string; size: number; sha256: string }
export interface Round { state: string; stage?: number; code?: string; ended_at?: string }
export interface JournalEvent { time: string; type: string; code?: string; message?: string }

export interface Job {
  id: string; key: string; lane: string; kind: string; action?: string;
  status: string; code: string; message: string; next: string;
  conversation_id: string; alias: string; proof: string; model_requested: string; model_observed: string;
  rounds: Round[]; verbs: string[]; sent: boolean; excerpt?: string; aside?: boolean;
  pool?: string; not_before?: string; resume_at?: string;
  incident?: { id: string; state: string; branch?: { child_id: string } };
  created_at: string; updated_at: string; held_at: string | null;
}

export interface JobDetail extends Job {
  prompt?: string; sent_prompt?: string; answer: string; partial_answer?: string; answer_html: string; file_pass: string; result?: unknown;
  amendments?: { at: string; old_prompt: string }[];
  attachments?: StoredFile[]; artifacts?: StoredFile[]; evidence?: StoredFile[];
  journal: JournalEvent[];
}

export interface JobPage { jobs: Job[]; next_cursor: string; total: number; search: boolean; scanned: number }

export interface Lane {
  name: string; worker: string; browser: boolean; paused: boolean; counts: Record<string, number>; active: Job[];
  delayed: number; members?: string[];
}

export interface Failures { total: number; groups: { code: string; count: number; newest: Job }[] }

export type Child = Node | string | false | null | undefined | Child[];
