import { availableParallelism } from 'node:os';
import { type CpuInfo, cpuInfo } from '@haft/backend-cpu/internal';
import { StatusError } from '@haft/core';
import { createContext, tensor } from '@haft/tensor';
import { printJson, printLines, section, table } from './print.js';
import { haftVersion } from './version.js';

const DEVICES = ['cpu', 'reference'] as const;

interface DeviceReport {
  readonly name: string;
  readonly works: boolean;
  /** Its full name, or what is wrong with it. */
  readonly detail: string;
}

function tryDevice(name: (typeof DEVICES)[number]): DeviceReport {
  try {
    const x = tensor(
      [
        [1, 2],
        [3, 4],
      ],
      { context: createContext({ device: name }) },
    );
    const total = x.matmul(x).sum().item();
    const works = total === 54;
    return { name, works, detail: works ? x.device : `A matrix product summed to ${total}, not 54.` };
  } catch (error) {
    return { name, works: false, detail: (error as Error).message };
  }
}

function cpuSections({ instructionSet, threads, oneDnnVersion, highwayVersion }: CpuInfo): string[] {
  return [
    ...section('CPU', [
      ['instruction set', instructionSet.replace(/^AVX3.*/, '$& (AVX-512)')],
      ['threads', `${threads} (${availableParallelism()} cores available)`],
    ]),
    ...section('Libraries', [
      ['oneDNN', oneDnnVersion],
      ['Highway', highwayVersion],
    ]),
  ];
}

export function doctor({ json }: { readonly json?: boolean }): void {
  const versions = {
    haft: haftVersion(),
    node: process.versions.node,
    platform: `${process.platform}-${process.arch}`,
  };
  const devices = DEVICES.map(tryDevice);
  const cpu = devices[0].works ? cpuInfo() : undefined;
  const rows = devices.map(({ name, works, detail }) => [name, works ? detail : 'does not work']);
  if (json) printJson({ ...versions, devices, cpu });
  else printLines([...table(Object.entries(versions)), ...section('Devices', rows), ...(cpu ? cpuSections(cpu) : [])]);
  const broken = devices.find(({ works }) => !works);
  if (broken !== undefined) throw new StatusError('UNAVAILABLE', broken.detail);
}
