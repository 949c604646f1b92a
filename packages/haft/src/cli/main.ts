// The `haft` command. Each subcommand loads only when it is run, so that --help is quick.

import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { printable } from './print.js';
import { UsageError } from './usage-error.js';
import { haftVersion } from './version.js';

const [FAILURE, USAGE] = [1, 2];

function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

function collectInput(text: string, earlier: ReadonlyMap<string, string> = new Map()): Map<string, string> {
  const [, name, file] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Expected NAME=FILE, such as x=x.npy.');
  if (earlier.has(name)) throw new InvalidArgumentError(`The input '${name}' is given twice.`);
  return new Map([...earlier, [name, file]]);
}

/** Takes `x=1,28,28`, and also `x=1x28x28` and `x=[1, 28, 28]`. A scalar has no sizes. */
function collectShape(text: string, earlier: ReadonlyMap<string, number[]> = new Map()): Map<string, number[]> {
  const [, name, sizes] = /^([^=]+)=\[?((?:\d{1,15}(?:(?:, ?|x)\d{1,15})*)?)\]?$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Expected NAME=SIZES, such as x=1,28,28.');
  if (earlier.has(name)) throw new InvalidArgumentError(`The shape of '${name}' is given twice.`);
  return new Map([...earlier, [name, Array.from(sizes.match(/\d+/g) ?? [], Number)]]);
}

function toCount(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Expected a positive whole number.');
  return Number(text);
}

function nonEmpty(text: string): string {
  if (text === '') throw new InvalidArgumentError('It must not be empty.');
  return text;
}

const SIGNATURE_OPTION = [
  '-s, --signature <name>',
  "the SavedModel's signature (default: serving_default, or the only one)",
] as const;

const TAG_OPTION = [
  '--tag <tag>',
  "a tag of the SavedModel's meta graph; repeatable (default: serve)",
  collect,
] as const;

function createProgram(): Command {
  const program = new Command('haft')
    .description("Inspects and runs TensorFlow's files, without TensorFlow.")
    .version(haftVersion())
    .showHelpAfterError('Add --help for usage.')
    .exitOverride()
    .addHelpText('after', '\nExit status: 0 on success, 1 on a failure, 2 for a wrong command line.');

  program
    .command('inspect')
    .description("show a file's signatures, variables and ops, without running it")
    .argument('<path>', 'a SavedModel folder, GraphDef, checkpoint, .safetensors, .npy or .npz file', nonEmpty)
    .option('--json', 'print JSON')
    .option(...TAG_OPTION)
    .addHelpText('after', '\nExamples:\n  haft inspect ./model\n  haft inspect train/model.ckpt-1000 --json')
    .action(async (path, options) => (await import('./inspect.js')).inspect(path, options));

  program
    .command('run')
    .description('run a model on inputs from .npy or JSON files')
    .argument('<model>', 'a SavedModel folder or a GraphDef file', nonEmpty)
    .option('-i, --input <name=file>', 'an input, from a .npy or JSON file; repeatable', collectInput)
    .option(...SIGNATURE_OPTION)
    .option('--output <name>', 'an output to give; repeatable, and required for a GraphDef', collect)
    .option(
      '-o, --out <dir>',
      'write the outputs to this folder, as .npy (strings as JSON), not to the screen',
      nonEmpty,
    )
    .option('--json', 'print every value, or the files written, as JSON')
    .option(...TAG_OPTION)
    .addHelpText(
      'after',
      `
A JSON input is nested arrays, or {"shape": [2, 1], "values": [1, 2]}. It takes the dtype that the model expects.

Examples:
  haft run ./model --input image=cat.npy --out results
  haft run frozen.pb --input x=x.json --output logits:0`,
    )
    .action(async (path, options) => (await import('./run.js')).run(path, options));

  program
    .command('export')
    .description('convert a SavedModel for other compilers; needs the package @haft/backend-mlir')
    .argument('<model>', 'a SavedModel folder', nonEmpty)
    .requiredOption('--stablehlo', 'write a StableHLO module, as text')
    .option('--shape <name=sizes>', "an input's shape, where the model leaves sizes free; repeatable", collectShape)
    .option(...SIGNATURE_OPTION)
    .option('--max-iterations <count>', 'a bound for loops that fill lists and whose length depends on data', toCount)
    .option('-o, --out <file>', 'write the module to this file, not to the screen', nonEmpty)
    .option('--json', "print JSON: the module's arguments and results, and its text or its file")
    .option(...TAG_OPTION)
    .addHelpText('after', '\nExample:\n  haft export ./model --stablehlo --shape image=1,224,224,3 --out model.mlir')
    .action(async (path, options) => (await import('./export.js')).exportModel(path, options));

  program
    .command('doctor')
    .description('show the devices, instruction set, threads and library versions')
    .option('--json', 'print JSON')
    .action(async (options) => (await import('./doctor.js')).doctor(options));
  return program;
}

function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : USAGE;
    return;
  }
  const { code, message } = error as NodeJS.ErrnoException;
  const label = code === undefined || message.startsWith(code) ? '' : `${code}: `;
  process.stderr.write(`error: ${label}${message.split('\n').map(printable).join('\n')}\n`);
  process.exitCode = error instanceof UsageError ? USAGE : FAILURE;
}

// A reader that has seen enough, such as `head`, is not a failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') fail(error);
});
process.stderr.on('error', () => undefined);

createProgram().parseAsync().catch(fail);
