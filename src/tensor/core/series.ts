export interface Point {
  readonly step: number;
  readonly value: number;
}

/** What is kept of some consecutive points. Only `notFinite` is ever NaN or infinite. */
export interface Bucket {
  first: Point | undefined;
  least: Point | undefined;
  greatest: Point | undefined;
  last: Point | undefined;
  /** Of the finite values. */
  mean: number;
  finiteCount: number;
  /** The first NaN, or failing that the first infinity. */
  notFinite: Point | undefined;
}

/** Several for each dot across a wide terminal, so that a thinned series plots as the whole one would. */
const MAX_BUCKETS = 2048;

/**
 * Values against their steps, in constant memory. When its buckets are full, neighbours are joined in pairs, so no
 * spike and no NaN is lost however long the series grows.
 */
export class Series {
  count = 0;
  nanCount = 0;
  infiniteCount = 0;
  /** These two may be NaN or infinite. */
  first: Point | undefined;
  last: Point | undefined;
  firstNaN: Point | undefined;
  /** Of the finite values. */
  least: Point | undefined;
  greatest: Point | undefined;
  /** In the order added. */
  buckets: Bucket[] = [];
  private pointsPerBucket = 1;

  constructor(private readonly maxBuckets = MAX_BUCKETS) {}

  add(step: number, value: number): void {
    const point = { step, value };
    const bucket = this.bucketForNext();
    this.count++;
    this.first ??= point;
    this.last = point;
    if (!Number.isFinite(value)) {
      if (Number.isNaN(value)) {
        this.nanCount++;
        this.firstNaN ??= point;
      } else this.infiniteCount++;
      bucket.notFinite = worse(bucket.notFinite, point);
      return;
    }
    this.least = lower(this.least, point);
    this.greatest = higher(this.greatest, point);
    bucket.first ??= point;
    bucket.least = lower(bucket.least, point);
    bucket.greatest = higher(bucket.greatest, point);
    bucket.last = point;
    bucket.finiteCount++;
    bucket.mean += value / bucket.finiteCount - bucket.mean / bucket.finiteCount;
  }

  private bucketForNext(): Bucket {
    if (this.count < this.buckets.length * this.pointsPerBucket) return this.buckets[this.buckets.length - 1]!;
    if (this.buckets.length >= this.maxBuckets && this.buckets.length % 2 === 0) {
      this.buckets = regroup(this.buckets, this.buckets.length / 2);
      this.pointsPerBucket *= 2;
    }
    const bucket = emptyBucket();
    this.buckets.push(bucket);
    return bucket;
  }
}

/** The same points in `count` buckets of about equal size. There must be at least that many to begin with. */
export function regroup(buckets: readonly Bucket[], count: number): Bucket[] {
  const edge = (index: number) => Math.floor((index * buckets.length) / count);
  return Array.from({ length: count }, (_, index) =>
    buckets.slice(edge(index), edge(index + 1)).reduce(join, emptyBucket()),
  );
}

function emptyBucket(): Bucket {
  const none = undefined;
  return { first: none, least: none, greatest: none, last: none, mean: 0, finiteCount: 0, notFinite: none };
}

function join(a: Bucket, b: Bucket): Bucket {
  const finiteCount = a.finiteCount + b.finiteCount;
  const share = b.finiteCount / (finiteCount || 1);
  return {
    first: a.first ?? b.first,
    least: lower(a.least, b.least),
    greatest: higher(a.greatest, b.greatest),
    last: b.last ?? a.last,
    mean: a.mean === b.mean ? a.mean : a.mean * (1 - share) + b.mean * share,
    finiteCount,
    notFinite: worse(a.notFinite, b.notFinite),
  };
}

function lower(a: Point | undefined, b: Point | undefined): Point | undefined {
  return !a || (b && b.value < a.value) ? b : a;
}

function higher(a: Point | undefined, b: Point | undefined): Point | undefined {
  return !a || (b && b.value > a.value) ? b : a;
}

function worse(a: Point | undefined, b: Point | undefined): Point | undefined {
  return !a || (b && Number.isNaN(b.value) && !Number.isNaN(a.value)) ? b : a;
}
