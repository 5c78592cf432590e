export { loadSetup as loadPlan } from '../cluster.ts';
