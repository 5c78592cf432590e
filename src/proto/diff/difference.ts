/** As in numpy's `isclose`: a matches b when |a - b| <= atol + rtol * |b|. */
export interface Tolerance {
  readonly rtol: number;
  readonly atol: number;
}

/** A place where two messages disagree. */
export interface Difference {
  /** As `decode --field` takes it. Empty for the whole message. */
  readonly path: string;
  /** Each side as text, or undefined where it has nothing. Called only if the difference is shown. */
  sides(): Sides;
  /** Set for two tensors of one dtype and shape. `sides` then names that dtype and shape. */
  readonly elements?: ElementDifferences;
}

export interface Sides {
  readonly a: string | undefined;
  readonly b: string | undefined;
}

export interface ElementDifferences {
  readonly differing: number;
  readonly total: number;
  readonly first: ElementDifference;
  /** The one furthest apart. Absent for elements that have no distance, such as strings. */
  readonly worst?: ElementDifference & { readonly distance: number };
}

export interface ElementDifference extends Sides {
  readonly index: readonly number[];
}

/** How far apart two floats are. NaN equals NaN, and is infinitely far from any number. */
export function distanceBetween(a: number, b: number): number {
  if (a === b || (Number.isNaN(a) && Number.isNaN(b))) return 0;
  const distance = Math.abs(a - b);
  return Number.isNaN(distance) ? Number.POSITIVE_INFINITY : distance;
}

export function isWithin({ rtol, atol }: Tolerance, distance: number, sizeOfB: number): boolean {
  return distance === 0 || (Number.isFinite(distance) && Number.isFinite(sizeOfB) && distance <= atol + rtol * sizeOfB);
}
