// Greedy non-maximum suppression. Arithmetic is rounded to float32, so that overlaps meet thresholds as in TensorFlow.

const { fround, max, min } = Math;

export interface Criteria {
  readonly limit: number;
  /** A box that overlaps a chosen one by more than this is dropped. */
  readonly overlap: number;
  /** Only scores above this count. */
  readonly score: number;
  /** If positive, overlap lowers a box's score by a Gaussian of this variance, in place of dropping it. */
  readonly sigma: number;
}

export interface Candidate {
  readonly index: number;
  score: number;
  /** How many of the chosen boxes it has been compared with. */
  compared: number;
}

/** Intersection over union of the boxes whose coordinates start at `a` and `b`. Either diagonal may give a box. */
export function overlapOf(coordinates: ArrayLike<number>, a: number, b: number): number {
  let [areaA, areaB, shared] = [1, 1, 1];
  for (let axis = 0; axis < 2; axis++) {
    const lowA = min(coordinates[a + axis], coordinates[a + axis + 2]);
    const highA = max(coordinates[a + axis], coordinates[a + axis + 2]);
    const lowB = min(coordinates[b + axis], coordinates[b + axis + 2]);
    const highB = max(coordinates[b + axis], coordinates[b + axis + 2]);
    areaA = fround(areaA * fround(highA - lowA));
    areaB = fround(areaB * fround(highB - lowB));
    shared = fround(shared * max(fround(min(highA, highB) - max(lowA, lowB)), 0));
  }
  return areaA > 0 && areaB > 0 ? fround(shared / fround(fround(areaA + areaB) - shared)) : 0;
}

/** The best comes last. Of equal scores, the lower index is better. */
function byMerit(a: Candidate, b: Candidate): number {
  return a.score - b.score || b.index - a.index;
}

function insertSorted(queue: Candidate[], candidate: Candidate): void {
  let [low, high] = [0, queue.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (byMerit(queue[middle], candidate) < 0) low = middle + 1;
    else high = middle;
  }
  queue.splice(low, 0, candidate);
}

type Overlap = (a: number, b: number) => number;

/** Compares a candidate with the boxes chosen since its last turn, latest first, and says whether it is still in. */
function survives(candidate: Candidate, chosen: readonly Candidate[], overlap: Overlap, criteria: Criteria): boolean {
  for (let other = chosen.length - 1; other >= candidate.compared; other--) {
    const amount = overlap(candidate.index, chosen[other].index);
    if (criteria.sigma > 0) {
      candidate.score = fround(candidate.score * fround(Math.exp((-0.5 * amount * amount) / criteria.sigma)));
      if (!(candidate.score > criteria.score)) return false;
    } else if (amount > criteria.overlap) {
      return false;
    }
  }
  candidate.compared = chosen.length;
  return true;
}

/** The boxes to keep, best first. `overlap` takes two of their indices. */
export function selectBoxes(scores: ArrayLike<number>, overlap: Overlap, criteria: Criteria): Candidate[] {
  const queue: Candidate[] = [];
  for (let index = 0; index < scores.length; index++) {
    if (scores[index] > criteria.score) queue.push({ index, score: scores[index], compared: 0 });
  }
  queue.sort(byMerit);
  const chosen: Candidate[] = [];
  while (chosen.length < criteria.limit && queue.length > 0) {
    const candidate = queue.pop() as Candidate;
    const { score } = candidate;
    if (!survives(candidate, chosen, overlap, criteria)) continue;
    if (candidate.score === score) chosen.push(candidate);
    else insertSorted(queue, candidate);
  }
  return chosen;
}
