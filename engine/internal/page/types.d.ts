// The replies that the page reads. /v1/openapi.json explains their fields.

interface Snapshot {
  id: number; time: string; session: string; command: string; kind: string; open: boolean;
  via?: string; message?: string; target?: number; prompt?: string; intent?: string;
  created: number; modified: number; deleted: number; renamed: number;
  places: string[]; more_places?: boolean;
}

interface IntentFields {
  type: string; cwd?: string; command?: string; path?: string; source?: string; destination?: string;
  method?: string; url?: string; to?: string; subject?: string;
}

interface Action {
  id: string; time: string; session: string; state: string; tier: number; turn?: number;
  intent: IntentFields & { content?: { size: number }; body?: { size: number } };
  rule?: string; severity?: string; answer?: string; reason?: string; error?: string;
}

interface Step { snapshot?: Snapshot; actions: Action[] }

interface TimelinePage { steps: Step[]; next?: string }

interface Approval {
  id: string; session: string; expires: string; tier: number; rule?: string; reason?: string;
  intent: IntentFields & { content?: string; body?: string; content_base64?: string; body_base64?: string };
}

interface Difference { path: string; effect: string; from?: string; directory?: boolean; aspects?: string[]; unknown?: string }

interface Patch extends Difference { added: number; removed: number; binary?: boolean; patch?: string }

interface Problem { path: string; reason: string; snapshot?: number }

interface Outcome {
  id: number; restored: number; removed: number; modified: number;
  changes: { path: string; effect: string; directory?: boolean; entries?: number }[];
  problems: Problem[]; notes: Problem[]; conflicts: Problem[];
  takes_back: { session: string; count: number }[];
}

interface Status {
  workspace: string; first_snapshot: number; last_snapshot: number;
  size: number; max_size: number; pressure: string; warnings: string[];
  shield: { preset: string; tier2: boolean; intents: number };
}

interface Verification { ok: boolean; entries: number; breaks: { line: number; reason: string }[]; notes: string[] }

interface Author { name: string; snapshots: number; blocked: number }

interface Session { name: string; otr: boolean }
