// The size of a cluster. These are apart so that the command line can check flags without loading the simulator.

export const MAX_WORKERS = 1024;
export const MAX_CORES = 64;
export const MAX_DEPTH = 2 ** 20;
export const MAX_PORT = 65_535;
