export type {
  Device,
  DeviceBuffer,
  Executable,
  KernelReport,
  KernelRun,
  MemoryUsage,
  QueuedRun,
  WritableBuffer,
} from './device.js';
export type { Primitive, PrimitiveParams } from './primitives.js';
export type { Donation, Node, NodeOf, Program } from './program.js';
