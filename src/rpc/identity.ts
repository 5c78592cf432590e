/** What a simulated worker answers to Identify. The client sends nothing more to a server that says otherwise. */
export const SIMULATOR_PRODUCT = 'tfwire-simulator';

/** The int attr of a dequeue op that names a drain's lease. It is ours alone, and only a simulator sees it. */
export const LEASE_ATTR = '_lease';

/** While a worker is down, its cluster answers the sim commands on the same port of this other loopback address. */
export const STANDBY_HOST = '127.0.0.2';
