import { createContext } from "preact";
import type { Snippet } from "../../../src/archive/search/snippet.ts";
import type { DisplayRow } from "../../../src/formats/documents/html/rows.ts";
import type { ArtifactPart } from "../../../src/log/types.ts";

/** What a transcript needs from the page that shows it. Whatever is left out is not offered. */
export interface TranscriptHost {
  linkTo: (event: string) => string;
  linkToSession?: (session: string, event?: string) => string;
  /** Never an address that a session supplied. */
  artifactUrl?: (part: ArtifactPart) => string | undefined;
  /** Where the whole JSON of its events is. */
  rawUrl?: (row: DisplayRow) => string;
  /** The event that a link led to. It is marked, and the fold that holds it opens. */
  target?: string;
  /** What a search found in that event. */
  hit?: Snippet;
  /** The `data-fold` of each fold that was open when the reader was last here. */
  opened?: string[];
  /** The session's own. */
  agent?: string;
  /** Paths inside it are shown without it. */
  folder?: string | null;
  showWhole?: (event: string) => void;
  continueFrom?: (event: string) => void;
  /** No script will run: closed folds are filled too, and times are in UTC. */
  isStatic?: boolean;
}

export const anchorOf = (event: string): string => `event-${event}`;

export const HostContext = createContext<TranscriptHost>({
  linkTo: (event) => `#${encodeURIComponent(anchorOf(event))}`,
});

/** The row that is being drawn. Only the one that a search led to has a hit. */
export const RowContext = createContext<{ id: string; hit?: Snippet }>({ id: "" });
