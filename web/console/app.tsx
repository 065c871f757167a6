import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { GovernedApi } from "../../src/governance/api.ts";
import type { Page } from "../../src/governance/contract/operation.ts";
import type { Caller } from "../../src/governance/model/identity.ts";
import { wordsOf } from "../../src/governance/model/words.ts";
import { Empty, IconButton, Notice } from "../shared/controls.tsx";
import { sentence } from "../shared/format.ts";
import { Logo } from "../shared/icon.tsx";
import { toggleTheme } from "../shared/theme.ts";
import { ApprovalQueue } from "./approvals.tsx";
import { Conflicts } from "./conflicts.tsx";
import { type ConsoleState, ConsoleContext, useConsole } from "./context.ts";
import { Handoffs } from "./handoffs.tsx";
import { POLL_SECONDS, useLive } from "./live.ts";
import { MetricsView } from "./metrics.tsx";
import { Actor } from "./parts.tsx";
import { type ActionForm, ActionDialog } from "./action-dialog.tsx";
import { linkTo, type Route, useRoute } from "./route.ts";
import { SessionView } from "./session.tsx";
import { Sessions } from "./sessions.tsx";
import { Waits } from "./waits.tsx";

/** An announcement stays long enough to be read. */
const ANNOUNCED_MS = { least: 6000, perCharacter: 100 };
const COUNTED = { limit: 20 };

interface View {
  name: string;
  /** Strokes on a grid of 16. */
  icon: string;
  needs: "read" | "operate";
  show: (route: Route) => VNode;
  /** What is counted beside its name. */
  todo?: [label: string, read: (api: GovernedApi) => Promise<Page<unknown>>];
}

const VIEWS: View[] = [
  {
    name: "sessions",
    icon: "M2.5 4h11M2.5 8h11M2.5 12h7",
    needs: "read",
    show: ({ id, query }) => (id ? <SessionView key={id} id={id} /> : <Sessions query={query} />),
  },
  {
    name: "waiting",
    icon: "M8 2a6 6 0 1 0 .01 0M8 4.8V8l2.2 1.5",
    needs: "read",
    show: ({ query }) => <Waits query={query} />,
    todo: ["overdue", (api) => api.listWaits({ overdue: true, ...COUNTED })],
  },
  {
    name: "approvals",
    icon: "M8 2l5 2v4c0 3-2 5-5 6-3-1-5-3-5-6V4zM5.8 8l1.6 1.6 2.8-3",
    needs: "read",
    show: () => <ApprovalQueue />,
    todo: [
      "pending",
      (api) =>
        api
          .listApprovals(COUNTED)
          .then(({ items, next }) => ({ items: items.flatMap(({ approvals }) => approvals), next })),
    ],
  },
  {
    name: "handoffs",
    icon: "M8 2.2a2.6 2.6 0 1 0 .01 0M2.8 13.8c.4-5 10-5 10.4 0",
    needs: "operate",
    show: ({ id }) => <Handoffs chosen={id} />,
    todo: ["open", (api) => api.listHandoffs(COUNTED)],
  },
  {
    name: "conflicts",
    icon: "M8 14V9L3 3M8 9l5-6M3 6V3h3M13 6V3h-3",
    needs: "operate",
    show: () => <Conflicts />,
    todo: [
      "open",
      (api) =>
        api
          .listConflicts(COUNTED)
          .then(({ items, next }) => ({ items: items.flatMap(({ conflicts }) => conflicts), next })),
    ],
  },
  { name: "metrics", icon: "M3.5 13.5v-4M8 13.5v-11M12.5 13.5v-7", needs: "operate", show: () => <MetricsView /> },
];

function Todo({ of: [label, read] }: { of: NonNullable<View["todo"]> }): VNode | null {
  const { api } = useConsole();
  const { value } = useLive(() => read(api), [], POLL_SECONDS.list);
  if (!value?.items.length) return null;
  return (
    <span class={`badge ${label === "overdue" ? "bad" : "warn"}`}>
      {value.items.length}
      {value.next && "+"} <span class="todo-label">{label}</span>
    </span>
  );
}

function Side({ view, onSignOut }: { view?: View; onSignOut: () => void }): VNode {
  const { caller, may } = useConsole();
  const limits = Object.entries(caller.scope).map(([field, to]) => `${field}: ${[to].flat().map(wordsOf).join(", ")}`);
  return (
    <header class="side">
      <p class="brand">
        <Logo /> <b>Carryon</b> <span class="muted">{caller.tenant}</span>
      </p>
      <nav aria-label="Views">
        {VIEWS.filter(({ needs }) => may(needs)).map((each) => (
          <a key={each.name} href={linkTo(each.name)} aria-current={each === view ? "page" : undefined}>
            <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
              <path d={each.icon} />
            </svg>{" "}
            <span>{sentence(each.name)}</span> {each.todo && <Todo of={each.todo} />}
          </a>
        ))}
      </nav>
      <div class="caller">
        <p>
          <b>
            <Actor id={caller.actor} />
          </b>
          <small>{caller.permissions.join(", ")}</small>
          {limits.length > 0 && <small>Only {limits.join("; ")}</small>}
        </p>
        <button type="button" class="button" onClick={onSignOut}>
          Sign out
        </button>
        <IconButton icon="theme" label="Switch between light and dark" onClick={toggleTheme} />
      </div>
    </header>
  );
}

interface Props {
  api: GovernedApi;
  caller: Caller;
  /** A request has gone unanswered for a while. */
  isSlow: boolean;
  /** Holds the id of the open question, for the next sign-in if this credential ends. */
  openQuestion: { current: string | undefined };
  onSignOut: () => void;
}

export function App({ api, caller, isSlow, openQuestion, onSignOut }: Props): VNode {
  const route = useRoute();
  const main = useRef<HTMLElement>(null);
  const [writes, setWrites] = useState(0);
  // Held here, so that a refresh that removes its button does not take a half-written answer with it.
  const [question, setQuestion] = useState<ActionForm>();
  const [interrupted, setInterrupted] = useState(openQuestion.current);
  const ask = (next: ActionForm): void => {
    setInterrupted(undefined);
    setQuestion(next);
  };
  const refresh = (): void => setWrites((count) => count + 1);
  const [announcement, announce] = useState<string>();
  const may: ConsoleState["may"] = (permission) => caller.permissions.includes(permission);
  const state: ConsoleState = { api, caller, writes, refresh, ask, interrupted, may };
  const view = VIEWS.find(({ name }) => name === route.view);

  useLayoutEffect(() => {
    // No goal or name, as titles are kept in the browser's history.
    document.title = `${sentence(view?.name ?? "console")} · Carryon`;
    setQuestion(undefined);
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [route.view, route.id]);
  useLayoutEffect(() => {
    openQuestion.current = question?.id;
  }, [question]);
  // Not after the paint, when an earlier timer could already have cleared the new announcement.
  useLayoutEffect(() => {
    if (announcement === undefined) return undefined;
    const shownFor = Math.max(ANNOUNCED_MS.least, ANNOUNCED_MS.perCharacter * announcement.length);
    const timer = setTimeout(() => announce(undefined), shownFor);
    return () => clearTimeout(timer);
  }, [announcement, writes]);

  const onSent = (message?: string): void => {
    refresh();
    announce(message);
    if (message) setQuestion((open) => (open === question ? undefined : open));
  };
  return (
    <ConsoleContext.Provider value={state}>
      <div class="console">
        <Side view={view} onSignOut={onSignOut} />
        <main ref={main} tabIndex={-1}>
          {isSlow && <Notice tone="warn">The server is slow to answer. What you see may be out of date.</Notice>}
          {!view && <Empty icon="search" title="There is no such page" />}
          {view && state.may(view.needs) && view.show(route)}
          {view && !state.may(view.needs) && (
            <Empty icon="lock" title={`This page needs the permission “${view.needs}”`} />
          )}
        </main>
      </div>
      {question && (
        <ActionDialog
          key={question.id}
          api={api}
          question={question}
          onSent={onSent}
          onClose={() => setQuestion(undefined)}
        />
      )}
      <div class="announcement" role="status">
        {announcement && <p>{announcement}</p>}
      </div>
    </ConsoleContext.Provider>
  );
}
