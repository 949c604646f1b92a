// Non-maximum suppression, in all its spellings. It runs on the host: how many boxes remain depends on the data.

import type { DType, HostTensor, PartialShape } from '@haft/core';
import { allocateHost, decodeNumbers, encodeNumbers, hostScalar, numbersOf } from '@haft/core/internal';
import {
  type AttrSpecs,
  attr,
  type Dim,
  defineOp,
  FLOATS,
  invalidArgument,
  mergeDim,
  type OpDef,
  type Operand,
  range,
  requireRank,
  singleInt,
} from '../define/index.js';
import { type Criteria, overlapOf, selectBoxes } from './select-boxes.js';
import { withRank } from './window.js';

type ByName<T> = Readonly<Record<string, T>>;

function floatsOf(tensor: HostTensor): ArrayLike<number> {
  return decodeNumbers(tensor) as ArrayLike<number>;
}

function numberIn(tensor: HostTensor | undefined, fallback = 0): number {
  return tensor === undefined ? fallback : numbersOf(tensor)[0];
}

function sizeLimit(operand: Operand<PartialShape>, least: number): Dim {
  const limit = singleInt(operand);
  if (limit !== null && limit < least)
    throw invalidArgument(`${operand.name} must be at least ${least}, not ${limit}.`);
  return limit;
}

function criteriaOf(limit: HostTensor, inputs: ByName<HostTensor>, attrs: ByName<unknown>): Criteria {
  const overlap = numberIn(inputs.iou_threshold, attrs.iou_threshold as number);
  if (!(overlap >= 0 && overlap <= 1)) throw invalidArgument(`iou_threshold must be in [0, 1], not ${overlap}.`);
  const sigma = numberIn(inputs.soft_nms_sigma);
  if (!(sigma >= 0)) throw invalidArgument(`soft_nms_sigma must be at least 0, not ${sigma}.`);
  return { limit: numberIn(limit), overlap, score: numberIn(inputs.score_threshold, -Infinity), sigma };
}

function checkCoordinates(count: Dim): void {
  mergeDim(count, 4, 'the coordinates in a box and the number required');
}

/** A vector of `length` that starts with `values`, and goes on with zeros. */
function padded(values: readonly number[], dtype: DType, length: number): HostTensor {
  const tensor = allocateHost({ dtype, shape: [length] });
  (tensor.data as Float32Array).set(encodeNumbers(values, dtype, [values.length]).data as Float32Array);
  return tensor;
}

interface Version {
  /** The dtype of boxes and scores. */
  readonly type: string;
  /** The scalar inputs after `max_output_size`. */
  readonly thresholds: ByName<string>;
  /** The outputs after `selected_indices`. */
  readonly extras?: ByName<string>;
  readonly attrs: AttrSpecs;
}

function suppressionOp(name: string, { type, thresholds, extras, attrs }: Version): OpDef {
  const outputs = { selected_indices: 'int32', ...extras };
  return defineOp<ByName<string>, AttrSpecs>(name, {
    inputs: { boxes: type, scores: type, max_output_size: 'int32', ...thresholds },
    outputs,
    attrs,
    partialShapes(inputs, { pad_to_max_output_size }) {
      const [count, coordinates] = withRank(inputs.boxes, 2);
      checkCoordinates(coordinates);
      mergeDim(count, withRank(inputs.scores, 1)[0], 'the numbers of boxes and of scores');
      for (const scalar of Object.values(inputs).slice(2)) requireRank(scalar, 0);
      const limit = sizeLimit(inputs.max_output_size, 0);
      return Object.keys(outputs).map((output) =>
        output === 'valid_outputs' ? [] : [pad_to_max_output_size ? limit : null],
      );
    },
    compute(inputs, given) {
      const criteria = criteriaOf(inputs.max_output_size, inputs, given);
      const boxes = floatsOf(inputs.boxes);
      const chosen = selectBoxes(floatsOf(inputs.scores), (a, b) => overlapOf(boxes, 4 * a, 4 * b), criteria);
      const length = given.pad_to_max_output_size ? criteria.limit : chosen.length;
      const results: ByName<HostTensor> = {
        selected_indices: padded(
          chosen.map(({ index }) => index),
          'int32',
          length,
        ),
        selected_scores: padded(
          chosen.map(({ score }) => score),
          inputs.scores.dtype,
          length,
        ),
        valid_outputs: hostScalar(chosen.length, 'int32'),
      };
      return Object.keys(outputs).map((output) => results[output]);
    },
    gradient: null,
  });
}

const floats = attr.type(FLOATS, 'float32');
const pad_to_max_output_size = attr.bool(false);
const bothThresholds = { iou_threshold: 'T_threshold', score_threshold: 'T_threshold' };

export const NonMaxSuppression = suppressionOp('NonMaxSuppression', {
  type: 'float32',
  thresholds: {},
  attrs: { iou_threshold: attr.float(0.5) },
});

export const NonMaxSuppressionV2 = suppressionOp('NonMaxSuppressionV2', {
  type: 'T',
  thresholds: { iou_threshold: 'T_threshold' },
  attrs: { T: floats, T_threshold: floats },
});

export const NonMaxSuppressionV3 = suppressionOp('NonMaxSuppressionV3', {
  type: 'T',
  thresholds: bothThresholds,
  attrs: { T: floats, T_threshold: floats },
});

export const NonMaxSuppressionV4 = suppressionOp('NonMaxSuppressionV4', {
  type: 'T',
  thresholds: bothThresholds,
  extras: { valid_outputs: 'int32' },
  attrs: { T: floats, T_threshold: floats, pad_to_max_output_size },
});

export const NonMaxSuppressionV5 = suppressionOp('NonMaxSuppressionV5', {
  type: 'T',
  thresholds: { iou_threshold: 'T', score_threshold: 'T', soft_nms_sigma: 'T' },
  extras: { selected_scores: 'T', valid_outputs: 'int32' },
  attrs: { T: floats, pad_to_max_output_size },
});

interface Detection {
  /** Where its coordinates start among all boxes. */
  readonly start: number;
  readonly score: number;
  readonly label: number;
}

/** What remains of every class in one image, best first. */
function detectionsIn(image: number, boxes: HostTensor, scores: HostTensor, criteria: Criteria): Detection[] {
  const [, count, classes] = scores.shape;
  const variants = boxes.shape[2];
  const [coordinates, allScores] = [floatsOf(boxes), floatsOf(scores)];
  const ofClass = new Float32Array(count);
  const detections = range(count === 0 ? 0 : classes).flatMap((label) => {
    const startOf = (box: number): number => 4 * ((image * count + box) * variants + (variants > 1 ? label : 0));
    for (let box = 0; box < count; box++) ofClass[box] = allScores[(image * count + box) * classes + label];
    const chosen = selectBoxes(ofClass, (a, b) => overlapOf(coordinates, startOf(a), startOf(b)), criteria);
    return chosen.map(({ index, score }) => ({ start: startOf(index), score, label }));
  });
  return detections.sort((a, b) => b.score - a.score);
}

/** Suppresses within each class of each image, and keeps each image's best. */
export const CombinedNonMaxSuppression = defineOp('CombinedNonMaxSuppression', {
  inputs: {
    boxes: 'float32',
    scores: 'float32',
    max_output_size_per_class: 'int32',
    max_total_size: 'int32',
    iou_threshold: 'float32',
    score_threshold: 'float32',
  },
  outputs: { nmsed_boxes: 'float32', nmsed_scores: 'float32', nmsed_classes: 'float32', valid_detections: 'int32' },
  attrs: { pad_per_class: attr.bool(false), clip_boxes: attr.bool(true) },
  partialShapes(inputs, { pad_per_class }) {
    const [boxes, scores] = [withRank(inputs.boxes, 4), withRank(inputs.scores, 3)];
    const batch = mergeDim(boxes[0], scores[0], 'the batch sizes of boxes and scores');
    mergeDim(boxes[1], scores[1], 'the numbers of boxes and of scores');
    if (boxes[2] !== 1 && boxes[2] !== null) mergeDim(boxes[2], scores[2], 'the classes of boxes and of scores');
    checkCoordinates(boxes[3]);
    for (const scalar of Object.values(inputs).slice(2)) requireRank(scalar, 0);
    sizeLimit(inputs.max_output_size_per_class, 1);
    const total = sizeLimit(inputs.max_total_size, 1);
    const kept = pad_per_class ? null : total;
    return [[batch, kept, 4], [batch, kept], [batch, kept], [batch]];
  },
  compute(inputs, { pad_per_class, clip_boxes }) {
    const criteria = criteriaOf(inputs.max_output_size_per_class, inputs, {});
    const [batch, , classes] = inputs.scores.shape;
    const kept = Math.min(numberIn(inputs.max_total_size), pad_per_class ? criteria.limit * classes : Infinity);
    const outputs = [
      [batch, kept, 4],
      [batch, kept],
      [batch, kept],
    ].map((shape) => allocateHost({ dtype: 'float32', shape }));
    const [boxes, scores, labels] = outputs.map(({ data }) => data as Float32Array);
    const coordinates = inputs.boxes.data as Float32Array;
    const counts = range(batch).map((image) => {
      const detections = detectionsIn(image, inputs.boxes, inputs.scores, criteria).slice(0, kept);
      for (const [rank, { start, score, label }] of detections.entries()) {
        const slot = image * kept + rank;
        const box = coordinates.subarray(start, start + 4);
        boxes.set(clip_boxes ? box.map((value) => Math.min(Math.max(value, 0), 1)) : box, 4 * slot);
        scores[slot] = score;
        labels[slot] = label;
      }
      return detections.length;
    });
    return [...outputs, encodeNumbers(counts, 'int32', [batch])];
  },
  gradient: null,
});
