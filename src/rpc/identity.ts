/** What a simulated worker answers to Identify. The client sends nothing more to a server that says otherwise. */
export const SIMULATOR_PRODUCT = 'tfwire-simulator';

/** The int attr of a dequeue op that names a drain's lease. It is ours alone, and only a simulator sees it. */
export const LEASE_ATTR = '_lease';
