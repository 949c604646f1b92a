import type { Device, Executable, Node, Program } from '@haft/compiler';
import { homeDevice, ProgramBuilder, referenceDevice } from '@haft/compiler/internal';
import type { DType, HostTensor, Shape } from '@haft/core';
import { decodeNumbers, encodeNumbers } from '@haft/core/internal';

export type Scalar = number | bigint;

export function host(values: readonly Scalar[], dtype: DType = 'float32', shape: Shape = [values.length]): HostTensor {
  return encodeNumbers(values, dtype, shape);
}

export function strings(values: readonly string[], shape: Shape = [values.length]): HostTensor {
  return { dtype: 'string', shape, data: values.map((value) => new TextEncoder().encode(value)) };
}

export function listOf(tensor: HostTensor): (Scalar | string)[] {
  if (Array.isArray(tensor.data)) return tensor.data.map((bytes) => new TextDecoder().decode(bytes));
  return Array.from<Scalar>(decodeNumbers(tensor));
}

export type Body = (p: ProgramBuilder, ...inputs: Node[]) => Node | Node[];

export function build(inputs: readonly Pick<HostTensor, 'dtype' | 'shape'>[], body: Body): Program {
  const p = new ProgramBuilder();
  return p.finish([body(p, ...inputs.map((input) => p.input(input)))].flat());
}

/** Uploads, runs and downloads, and releases every buffer. */
export function execute(
  program: Program,
  inputs: readonly HostTensor[],
  executable: Executable = referenceDevice.compile(program),
  device: Device = referenceDevice,
): HostTensor[] {
  const buffers = inputs.map((input) => homeDevice(device, input.dtype).upload(input));
  try {
    const outputs = executable.run(buffers);
    buffers.push(...outputs);
    return program.outputs.map((node, index) => homeDevice(device, node.dtype).download(outputs[index], node));
  } finally {
    for (const buffer of buffers) buffer.release();
  }
}

/** The elements of the first output, from the reference device with no passes. */
export function compute(inputs: readonly HostTensor[], body: Body): (Scalar | string)[] {
  return listOf(execute(build(inputs, body), inputs)[0]);
}

export function failureOf(action: () => unknown): unknown {
  try {
    action();
  } catch (error) {
    return error;
  }
  return undefined;
}
