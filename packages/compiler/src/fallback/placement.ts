import type { DType } from '@haft/core';
import type { Device } from '../device.js';
import type { Node } from '../program.js';
import { referenceDevice } from '../reference/device.js';

/** Where the buffers of a program compiled for `device` live: strings never leave the reference device. */
export function homeDevice(device: Device, dtype: DType): Device {
  return dtype === 'string' ? referenceDevice : device;
}

export function touchesStrings(node: Node): boolean {
  return node.dtype === 'string' || node.operands.some((operand) => operand.dtype === 'string');
}

/** The device that runs `node`, or holds it if it is an input. */
export function placementOf(node: Node, device: Device): Device {
  if (touchesStrings(node)) return referenceDevice;
  if (node.primitive === 'input' || device.supports(node)) return device;
  return device.fallback?.supports(node) ? device.fallback : referenceDevice;
}
