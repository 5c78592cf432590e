// Turns a message into rows, one column a path. Paths that share a list stay paired, with a row for each of its items.
import { NO_VALUES, type Value } from '../binary/values.ts';
import type { PathStep } from '../path/resolve.ts';
import { follow, followSingle, holdsAll, isSingle, isWholeList } from '../path/select.ts';
import type { Cell, Column } from './cells.ts';

/**
 * What a branch does with its step. `single` and `values` follow it, and `list` puts all that it leads to in one cell.
 * `filter` stays at the item that the branch above is at, if that meets the step's selectors.
 */
type Role = 'single' | 'values' | 'list' | 'filter';

/** One step that some of the paths share. */
interface Branch {
  readonly step: PathStep;
  readonly role: Role;
  /** The columns whose paths end here, and those that end here or below. */
  readonly own: number[];
  readonly all: number[];
  readonly branches: Branch[];
}

/** A branch that leads to several values from `parent`, and so to several rows. */
interface Fork {
  readonly branch: Branch;
  readonly parent: Value;
}

/**
 * Calls `emit` with each row of a message: at least one. The items of two separate lists are never put side by side,
 * since nothing pairs them; each gets a row of its own. `emit` must not keep the array.
 */
export function rowMaker(columns: readonly Column[], emit: (cells: readonly Cell[]) => void): (message: Value) => void {
  const trunk = branchesOf(columns);
  const cells: Cell[] = columns.map(() => undefined);

  function clear({ all }: Branch): void {
    for (const column of all) cells[column] = undefined;
  }

  function place(branch: Branch, cell: Cell): void {
    for (const column of branch.own) {
      cells[column] = cell;
      columns[column]!.found++;
    }
  }

  /** Fills the cells that have one value under `parent`, and adds the branches that have several to `forks`. */
  function fill(branches: readonly Branch[], parent: Value, forks: Fork[]): Fork[] {
    for (const branch of branches) {
      const { step, role } = branch;
      const values = role === 'values' || role === 'list' ? follow(parent, step) : NO_VALUES;
      let first: Value | undefined;
      if (role === 'filter') first = holdsAll(parent, step.selectors) ? parent : undefined;
      else first = role === 'single' ? followSingle(parent, step) : values.next();
      if (role === 'list') {
        const items: Value[] = [];
        for (let item = first; item; item = values.next()) items.push(item);
        place(branch, items);
      } else if (!first) clear(branch);
      else if (values.next()) {
        clear(branch);
        forks.push({ branch, parent });
      } else {
        place(branch, first);
        if (branch.branches.length > 0) fill(branch.branches, first, forks);
      }
    }
    return forks;
  }

  function emitRows(branches: readonly Branch[], message: Value): void {
    const forks = fill(branches, message, []);
    if (forks.length === 0) emit(cells);
    for (const { branch, parent } of forks) {
      const values = follow(parent, branch.step);
      for (let item = values.next(); item; item = values.next()) {
        place(branch, item);
        emitRows(branch.branches, item);
      }
      clear(branch);
    }
  }

  return (message) => emitRows(trunk, message);
}

function branchesOf(columns: readonly Column[]): Branch[] {
  const trunk: Branch[] = [];
  for (const [column, { path }] of columns.entries()) {
    let branches = trunk;
    const enter = (step: PathStep, role: Role): Branch => {
      let branch = branches.find((each) => each.step.identity === step.identity && each.role === role);
      if (!branch) {
        branch = { step, role, own: [], all: [], branches: [] };
        branches.push(branch);
      }
      branch.all.push(column);
      branches = branch.branches;
      return branch;
    };
    for (const [depth, step] of path.entries()) {
      const isLast = depth === path.length - 1;
      // Where another column goes through every item, what a selector picks belongs in the rows of its own items.
      const isSelection = step.selectors.length > 0 && step.index === undefined && step.opens === undefined;
      const whole = isSelection && columns.find((other) => crossesWholeList(other.path, path, depth))?.path[depth];
      if (whole) enter(whole, 'values');
      // A list that is the only column has nothing to stay beside, and reads better down the page.
      const isListCell = isLast && isWholeList(step) && columns.length > 1;
      const branch = enter(step, whole ? 'filter' : isListCell ? 'list' : isSingle(step) ? 'single' : 'values');
      if (isLast) branch.own.push(column);
    }
  }
  return trunk;
}

/** Whether `path` goes the way of `other` to the list at `depth`, and then on through each of its items. */
export function crossesWholeList(path: readonly PathStep[], other: readonly PathStep[], depth: number): boolean {
  const step = path[depth];
  if (!step || depth === path.length - 1 || !isWholeList(step) || step.field !== other[depth]?.field) return false;
  return path.slice(0, depth).every(({ identity }, index) => identity === other[index]!.identity);
}
