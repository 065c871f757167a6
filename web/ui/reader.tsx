import type { RefObject, VNode } from "preact";
import { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { SubAgentSummary } from "../../src/formats/documents/html/overview.ts";
import { counted } from "../../src/log/text.ts";
import { Empty, Loading, Notice, Problem } from "../shared/controls.tsx";
import { Icon } from "../shared/icon.tsx";
import { useKeys } from "../shared/keys.ts";
import { Forks } from "../shared/transcript/records.tsx";
import { HostContext } from "../shared/transcript/context.ts";
import { Transcript } from "../shared/transcript/transcript.tsx";
import { clearMarks, markHit } from "./marks.ts";
import { Marked } from "./results.tsx";
import { isPlainClick, linkTo, navigate } from "./route.ts";
import {
  firstVisibleIndex,
  focusStep,
  isAtEnd,
  lastVisibleIndex,
  placeIn,
  reveal,
  saveScroll,
  scrollToTarget,
  toggleStep,
} from "./scrolling.ts";
import { type Place, tabMemory } from "./tab-memory.ts";
import type { Rows } from "./use-rows.ts";

type Page = NonNullable<Rows["page"]>;

/** Loads more rows as it comes near. */
function LoadMore({ label, isBusy, onReach }: { label: string; isBusy: boolean; onReach: () => void }): VNode {
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    if (isBusy || !button.current) return undefined;
    const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && onReach(), {
      root: button.current.closest(".scroller"),
      rootMargin: "300px",
    });
    observer.observe(button.current);
    return () => observer.disconnect();
  }, [isBusy, label]);
  return (
    <button ref={button} type="button" class="button plain more" onClick={onReach}>
      {label}
    </button>
  );
}

/** Leaves room for the choice of branches above the live one's first step. */
const PARTING_TOP = 120;

function placeOf(scroller: HTMLElement, { view, rows, whole }: Page): Place {
  const first = rows[firstVisibleIndex(scroller)];
  return { view, whole, ...(first && placeIn(scroller, first.event.id)) };
}

/** Where the reader is if the live branch has those steps too, and else where the two part. */
function placeOnLive(scroller: HTMLElement, page: Page): Place {
  const { sharedRows = 0, liveStep } = page.parting ?? {};
  const view = { thread: page.view.thread };
  if (page.start + firstVisibleIndex(scroller) < sharedRows) return { ...placeOf(scroller, page), view };
  return { view, row: liveStep === undefined ? undefined : { event: liveStep, top: PARTING_TOP } };
}

/** Says so when what is shown is not the main conversation. */
function BranchNotice({ page, scroller, agent }: Pick<Props, "page" | "scroller" | "agent">): VNode | null {
  const { view, session, parting } = page;
  if (view.thread === undefined && view.leaf === undefined) return null;
  const link = linkTo(session.id, parting ? parting.liveStep : agent?.delegation);
  const toLive = (event: MouseEvent): void => {
    if (!parting || !scroller.current || !isPlainClick(event)) return;
    event.preventDefault();
    navigate(link, placeOnLive(scroller.current, page));
  };
  return (
    <div class="detour">
      <Icon name={parting ? "branch" : "agent"} />
      <span>
        {parting ? "A branch that was left behind" : "Sub-agent"} <b>{agent?.name}</b>
      </span>
      <a href={link} onClick={toLive}>
        {parting ? "Back to the live branch" : "Back to its parent"}
      </a>
    </div>
  );
}

interface Props {
  rows: Rows;
  page: Page;
  scroller: RefObject<HTMLDivElement | null>;
  agent?: SubAgentSummary;
  onPosition: (step: number) => void;
}

export function Reader({ rows, page, scroller, agent, onPosition }: Props): VNode {
  const { target, hit } = useContext(HostContext);
  const [isAway, setAway] = useState(false);
  const later = page.total - page.start - page.rows.length;
  const drawn = useRef<{ later: number }>(undefined);
  const withScroller = (act: (element: HTMLElement) => void) => (): void => {
    if (scroller.current) act(scroller.current);
  };

  // Runs while the old rows are still on the page, which is the last moment to see where the reader is.
  const settle = useMemo(() => {
    const element = scroller.current;
    const follows = !!element && drawn.current?.later === 0 && later === 0 && isAtEnd(element);
    const landing = page.landing ?? (follows ? "end" : undefined);
    drawn.current = { later };
    return landing ? withScroller((now) => scrollToTarget(now, landing)) : element && saveScroll(element);
  }, [page]);
  const onScroll = withScroller((element) => {
    const isLast = later === 0 && isAtEnd(element);
    setAway(!isLast);
    tabMemory.places.set(page.route.visit, { ...placeOf(element, page), ...(isLast && { row: undefined }) });
    onPosition(page.start + lastVisibleIndex(element));
  });
  // An image has no height until it has loaded, so the place is found again then, unless the reader has moved on.
  const hasMoved = useRef(false);
  const moved = (): void => void (hasMoved.current = true);
  useLayoutEffect(() => {
    hasMoved.current = false;
    settle?.();
    onScroll();
  }, [page]);

  // Folds open and files load after the row is drawn, so its words are looked for again at each change.
  const [isHitHidden, setHitHidden] = useState(false);
  useLayoutEffect(() => {
    const element = scroller.current;
    const row = element?.querySelector(".target");
    if (!element || !row || !hit?.highlights.length || page.route.event !== target) return undefined;
    const mark = (): void => {
      const words = markHit(row, hit);
      setHitHidden(!words && !row.querySelector(".loading"));
      if (!words || !page.landing || hasMoved.current) return;
      settle?.();
      // A reader who comes back keeps their own place in the transcript.
      reveal(words, typeof page.landing === "object" && page.landing.top === undefined ? element : row);
    };
    mark();
    const observer = new MutationObserver(mark);
    observer.observe(row, { childList: true, characterData: true, subtree: true });
    return () => {
      observer.disconnect();
      clearMarks();
      setHitHidden(false);
    };
  }, [page, hit]);
  const isBusy = rows.isLoading || !!rows.error;

  useKeys({
    j: withScroller((element) => focusStep(element, 1)),
    k: withScroller((element) => focusStep(element, -1)),
    g: () => rows.goTo("start"),
    G: () => rows.goTo("end"),
    o: toggleStep,
  });

  return (
    <div class="reader">
      <BranchNotice page={page} scroller={scroller} agent={agent} />
      {rows.error && (
        <div class="over">
          <Problem error={rows.error} onRetry={rows.retry} />
        </div>
      )}
      {hit && isHitHidden && (
        <Notice tone="warn">
          <strong>The match is in text that is not shown.</strong> <Marked hit={hit} />
        </Notice>
      )}
      {page.isMissing && <Notice tone="warn">This session has no event “{target}”. This is its end.</Notice>}
      <div
        class="scroller"
        ref={scroller}
        role="region"
        aria-label="Transcript"
        tabIndex={0}
        onScroll={onScroll}
        onToggleCapture={onScroll}
        onWheel={moved}
        onPointerDown={moved}
        onKeyDown={moved}
        onLoadCapture={() => hasMoved.current || settle?.()}
      >
        <div class="column">
          <h2 class="unseen">Transcript</h2>
          {page.isProvisional && <Loading>Reading the earlier steps…</Loading>}
          {page.start > 0 && (
            <LoadMore label={counted(page.start, "earlier step")} isBusy={isBusy} onReach={rows.earlier} />
          )}
          {useMemo(
            () => (
              <Transcript rows={page.rows} />
            ),
            [page.rows],
          )}
          {page.total === 0 && (
            <Empty icon="note" title="Nothing has been said yet">
              <p>Turns appear here as the agent writes them.</p>
            </Empty>
          )}
          {later > 0 && <LoadMore label={counted(later, "later step")} isBusy={isBusy} onReach={rows.later} />}
          {later === 0 && page.undone.length > 0 && <Forks title="Taken back" forks={page.undone} />}
        </div>
      </div>
      {isAway && (
        <button
          type="button"
          class="button to-end"
          aria-label="Go to the end"
          title="Go to the end"
          onClick={() => rows.goTo("end")}
        >
          <Icon name="down" />
        </button>
      )}
    </div>
  );
}
