// docs/limits.md states each of these. Reaching one gives RESOURCE_EXHAUSTED.

/** On one worker. Every eager context and every master session is a session. */
export const MAX_SESSIONS = 4096;

/** In one context. */
export const MAX_HANDLES = 250_000;

/** In one context, master session or registered graph. */
export const MAX_FUNCTIONS = 50_000;

/** Registered graphs in one worker session, and callables in one master session. */
export const MAX_GRAPHS = 10_000;

/** On one worker. */
export const MAX_VARIABLES = 100_000;

/** Iterators and summary writers on one worker, or in one isolated session. */
export const MAX_RESOURCES = 100_000;

/** Tensors sent and not yet received, plus receives that wait, on one worker. */
export const MAX_PENDING_TRANSFERS = 100_000;

/** What one infeed, or the sends of one loop, may have waiting. Past either, the sender waits too, and does not fail. */
export const MAX_BACKLOG = { tensors: 4096, bytes: 2 ** 28 };

/** Tensors in one worker's handles, variables and pending transfers. */
export const MAX_HELD_BYTES = 2 ** 32;

/** Tensors that one request, or one iteration of a loop in it, computes or returns. */
export const MAX_REQUEST_BYTES = 2 ** 30;

/** Nodes in one graph. */
export const MAX_NODES = 500_000;

/** Nodes of one request that wait at the same time. */
export const MAX_WAITING_NODES = 10_000;

/** Elements of one TensorArray. */
export const MAX_LIST_LENGTH = 1_000_000;

/** Functions calling functions. */
export const MAX_CALL_DEPTH = 64;
