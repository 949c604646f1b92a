import { invalidArgument } from './status.js';

/** The fields of a device name. An absent one is open. */
export interface DeviceName {
  job?: string;
  replica?: number;
  task?: number;
  type?: string;
  id?: number;
}

const NAMED = /^job:([A-Za-z]\w*|\*)$/;
const NUMBERED = /^(replica|task):(\d+|\*)$/;
const DEVICE = /^device:([A-Za-z]\w*|\*)(?::(\d+|\*))?$/;
const SHORTHAND = /^(cpu|gpu|CPU|GPU):(\d+|\*)$/;

function open(field: string | undefined): string | undefined {
  return field === '*' ? undefined : field;
}

function openNumber(field: string | undefined): number | undefined {
  return open(field) === undefined ? undefined : Number(field);
}

function parsePart(part: string): DeviceName | undefined {
  const named = NAMED.exec(part);
  if (named) return { job: open(named[1]) };
  const numbered = NUMBERED.exec(part);
  if (numbered) return { [numbered[1]]: openNumber(numbered[2]) };
  const device = DEVICE.exec(part);
  if (device) return { type: open(device[1]), id: openNumber(device[2]) };
  const shorthand = SHORTHAND.exec(part);
  return shorthand ? { type: shorthand[1].toUpperCase(), id: openNumber(shorthand[2]) } : undefined;
}

export function parseDeviceName(text: string): DeviceName {
  const name: DeviceName = {};
  if (text === '' || text === '/') return name;
  const [beforeFirstSlash, ...parts] = text.split('/');
  const fields = parts.map(parsePart);
  if (beforeFirstSlash !== '' || fields.includes(undefined)) {
    throw invalidArgument(`Malformed device name '${text}'. A name looks like '/device:CPU:0'.`);
  }
  return Object.assign(name, ...fields);
}

/** The canonical spelling. */
export function formatDeviceName({ job, replica, task, type, id }: DeviceName): string {
  return [
    job === undefined ? '' : `/job:${job}`,
    replica === undefined ? '' : `/replica:${replica}`,
    task === undefined ? '' : `/task:${task}`,
    type === undefined ? '' : `/device:${type}:${id ?? '*'}`,
  ].join('');
}

/** The full name of a device in this process. */
export function localDeviceName(type: string, id = 0): string {
  return formatDeviceName({ job: 'localhost', replica: 0, task: 0, type, id });
}

/** Whether the device `name` has every field that `request` sets. */
export function satisfiesRequest(name: DeviceName, request: DeviceName): boolean {
  const fields = ['job', 'replica', 'task', 'type', 'id'] as const;
  return fields.every((field) => request[field] === undefined || request[field] === name[field]);
}
