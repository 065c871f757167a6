import type { z } from "zod";
import { actionOperations } from "./actions.ts";
import { historyOperations } from "./history.ts";
import { identityOperations } from "./identity.ts";
import type { Operation } from "./operation.ts";
import { oversightOperations } from "./oversight.ts";
import { sessionOperations } from "./sessions.ts";
import { turnOperations } from "./turns.ts";

export const OPERATION_GROUPS: Record<string, Record<string, Operation>> = {
  Identity: identityOperations,
  Sessions: sessionOperations,
  History: historyOperations,
  Actions: actionOperations,
  Turns: turnOperations,
  Oversight: oversightOperations,
};

// Built from named types, to keep the shipped declarations small.
type Operations = typeof identityOperations &
  typeof sessionOperations &
  typeof historyOperations &
  typeof actionOperations &
  typeof turnOperations &
  typeof oversightOperations;

/** The library's methods, the server's routes, the client and the OpenAPI file all come from this table. */
export const OPERATIONS = Object.assign({}, ...Object.values(OPERATION_GROUPS)) as Operations;

export type OperationName = keyof typeof OPERATIONS;
export type InputOf<Name extends OperationName> = z.input<(typeof OPERATIONS)[Name]["input"]>;
/** An input after checking, with its defaults filled in. */
export type Parsed<Name extends OperationName> = z.output<(typeof OPERATIONS)[Name]["input"]>;
export type OutputOf<Name extends OperationName> = z.output<(typeof OPERATIONS)[Name]["output"]>;

type Method<Name extends OperationName> =
  Record<string, never> extends InputOf<Name>
    ? (input?: InputOf<Name>) => Promise<OutputOf<Name>>
    : (input: InputOf<Name>) => Promise<OutputOf<Name>>;

/** One method for each operation of the contract. */
export type Methods = { [Name in OperationName]: Method<Name> };
