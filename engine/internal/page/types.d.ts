// The replies that the page reads. /v1/openapi.json explains their fields.

interface Counts { created: number; modified: number; deleted: number; renamed: number }

interface Snapshot extends Counts {
  id: number; time: string; session: string; command: string; kind: string; open: boolean;
  via?: string; message?: string; target?: number; prompt?: string; intent?: string;
  places: string[]; more_places?: boolean; undone_by?: number; partly_undone?: boolean;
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
  id: string; session: string; expires: string; tier: number; rule?: string; reason?: string; removes?: string; branch?: string;
  intent: IntentFields & { content?: string; replaces?: string; body?: string; content_base64?: string; body_base64?: string };
}

interface Fold { kind: string; files: number; activity?: string[] }

interface Difference {
  path: string; effect: string; from?: string; directory?: boolean; aspects?: string[]; unknown?: string; fold?: Fold; undone?: boolean;
}

interface TreeEntry { path: string; directory?: boolean; files: number; undone: number; change?: Difference }

interface Patch extends Difference { added: number; removed: number; binary?: boolean; patch?: string; digest?: string; undone_edits?: number[] }

interface Problem { path: string; reason: string; snapshot?: number }

interface Outcome {
  id: number; restored: number; removed: number; modified: number;
  changes: { path: string; effect: string; directory?: boolean; entries?: number }[];
  problems: Problem[]; notes: Problem[]; conflicts: Problem[]; marked: Problem[]; plan?: string;
  takes_back: { session: string; count: number }[];
}

interface Status {
  workspace: string; first_snapshot: number; last_snapshot: number;
  size: number; max_size: number; pressure: string; warnings: string[];
  shield: { preset: string; tier2: boolean; intents: number };
}

interface Verification { ok: boolean; entries: number; breaks: { line: number; reason: string }[]; notes: string[] }

interface Author extends Counts {
  name: string; agent?: string; prompt?: string; first: string; last: string; open: boolean; snapshots: number; blocked: number; undone: string;
}

interface Session { name: string; otr: boolean }

interface Branch { name: string; path: string; snapshot: number; created: string; dropped?: string; mounted: boolean }

// The page's own types.

type Query = Record<string, string | number | boolean | string[] | undefined>;

/** view is "steps" while the list is in front of the details, and by is the session of an intent. */
interface Place { branch?: string; session?: string; view?: string; step?: string; intent?: string; by?: string; file?: string }

/** A session, a step or a branch, with the fields that name it to the API. */
interface Work { name: string; selection: Query; undo?: object; step?: number; branch?: string }

/** Its number is 0 on a side that lacks it, and its edit is -1 if it is unchanged. */
interface Line { sign: string; text: string; before: number; after: number; edit: number; cr: boolean; unended?: boolean }

/** Unchanged lines, by their old numbers. Both ends are included. */
interface Gap { from: number; to: number }

/** Characters of a line, up to but not including the last. */
interface Stretch { from: number; to: number; kind: string }

// What the page uses of the libraries in files/lib.

interface Hunk { oldStart: number; newStart: number; lines: string[] }

declare const Diff: {
  parsePatch(patch: string): { hunks: Hunk[] }[];
  structuredPatch(oldName: string, newName: string, before: string, after: string, oldHeader: string, newHeader: string,
    options: { context: number; timeout: number }): { hunks: Hunk[] } | undefined;
  diffArrays(before: string[], after: string[], options: { maxEditLength: number }): { value: string[]; added: boolean; removed: boolean }[] | undefined;
};

declare const hljs: {
  getLanguage(name: string): object | undefined;
  highlight(code: string, options: { language: string; ignoreIllegals: boolean }): { value: string };
};
