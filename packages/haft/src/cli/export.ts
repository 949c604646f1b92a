import type { StableHloArgument } from '@haft/backend-mlir';
import type { Shape, TensorSpec } from '@haft/core';
import { areCompatible, failedPrecondition, formatShape, formatType, isFullyKnown } from '@haft/core/internal';
import { writeAtomically } from '@haft/formats/internal';
import type { Tensor } from '@haft/tensor';
import { printJson, printLines, table } from './print.js';
import { loadSignature, type SignatureOptions } from './signature.js';
import { UsageError } from './usage-error.js';

interface ExportOptions extends SignatureOptions {
  readonly shape?: ReadonlyMap<string, Shape>;
  readonly maxIterations?: number;
  readonly out?: string;
  readonly json?: boolean;
}

type Argument = Required<StableHloArgument>;

async function loadBackend(): Promise<typeof import('@haft/backend-mlir')> {
  try {
    return await import('@haft/backend-mlir');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code !== 'ERR_MODULE_NOT_FOUND' || !message.includes("'@haft/backend-mlir'")) throw error;
    throw failedPrecondition('--stablehlo needs a package that is not installed: npm install @haft/backend-mlir');
  }
}

function argumentsFor(inputs: Readonly<Record<string, TensorSpec>>, shapes: ExportOptions['shape']): Argument[] {
  const names = Object.keys(inputs);
  const unknown = [...(shapes?.keys() ?? [])].find((name) => !names.includes(name));
  if (unknown !== undefined) throw new UsageError(`There is no input '${unknown}'. There are: ${names.join(', ')}.`);
  return Object.entries(inputs).map(([name, spec]) => {
    const shape = shapes?.get(name) ?? spec.shape;
    const subject = `The input '${name}' is ${formatType(spec)}`;
    if (!isFullyKnown(shape)) {
      const example = shape?.map((size) => size ?? 1).join(',') ?? '1,3';
      throw new UsageError(`${subject}, but StableHLO needs every size. Give them, as in --shape ${name}=${example}`);
    }
    if (!areCompatible(shape, spec.shape)) throw new UsageError(`${subject}, and cannot be ${formatShape(shape)}.`);
    return { name, dtype: spec.dtype, shape };
  });
}

export async function exportModel(path: string, options: ExportOptions): Promise<void> {
  const { toStableHlo } = await loadBackend();
  const { model, signature } = await loadSignature(path, options);
  const { inputs, outputs } = model.signatures[signature];
  const args = argumentsFor(inputs, options.shape);
  const run = (...tensors: Tensor[]): Record<string, Tensor> =>
    model.runSync(new Map(args.map(({ name }, index) => [name, tensors[index]])), { signature });
  const text = toStableHlo(run, args, { maxIterations: options.maxIterations });

  const { out: file } = options;
  if (file !== undefined) await writeAtomically(file, [Buffer.from(text)]);
  const results = Object.keys(outputs);
  if (options.json) {
    printJson({ arguments: args, results, ...(file === undefined ? { module: text } : { file }) });
  } else if (file === undefined) {
    process.stdout.write(text);
  } else {
    const rows = args.map((arg, index) => [`argument ${index}`, arg.name, formatType(arg)]);
    printLines(table([...rows, ...results.map((name, index) => [`result ${index}`, name, outputs[name].dtype])]));
  }
}
