// ConfigProtos, and the CPU devices that they ask for, which are all names for the one that there is.

import {
  formatDeviceName,
  invalidArgument,
  localDeviceName,
  parseDeviceName,
  satisfiesRequest,
} from '@haft/core/internal';
import { encodeProto, toMap } from '@haft/formats/internal';
import type { Commands } from './channel/server.js';
import { decode } from './protos.js';

const MOST_CPUS = 4096;
const FULL_TRACE = 3;

/** The number of the first CPU that has all that the name asks for, or -1. */
export function findCpu(deviceName: string, cpuCount: number): number {
  const request = parseDeviceName(deviceName);
  const id = request.id ?? 0;
  return id < cpuCount && satisfiesRequest(parseDeviceName(localDeviceName('CPU', id)), request) ? id : -1;
}

export const CONFIG_COMMANDS: Commands = {
  'config.read'(request, reply) {
    const { deviceCount, allowSoftPlacement } = decode('ConfigProto', request.bytes());
    const cpuCount = toMap(deviceCount).get('CPU') ?? 1;
    if (cpuCount < 1 || cpuCount > MOST_CPUS) {
      throw invalidArgument(`device_count asks for ${cpuCount} CPUs, but there can be 1 to ${MOST_CPUS}.`);
    }
    reply.int(cpuCount).bool(allowSoftPlacement);
  },

  'config.write': (request, reply) =>
    reply.bytes(encodeProto('ConfigProto', { deviceCount: [{ key: 'CPU', value: request.int() | 0 }] })),

  'config.writeRunOptions': (request, reply) =>
    reply.bytes(encodeProto('RunOptions', { traceLevel: request.bool() ? FULL_TRACE : 0 })),

  'device.parse'(request, reply) {
    const [text, cpuCount] = [request.text(), request.int()];
    const name = parseDeviceName(text);
    const isFull = ![name.job, name.replica, name.task, name.type, name.id].includes(undefined);
    reply.text(formatDeviceName(name)).int(findCpu(text, cpuCount));
    reply.bool(isFull);
    reply.text(name.type ?? '').int(name.id ?? 0);
  },
};
