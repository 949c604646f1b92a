import {
  type CustomDevice,
  type DevicePlacement,
  type LoggedOp,
  registerCustomDevice,
} from '@haft/backend-custom-device';
import { createLoggingDevice, createNumericsDevice, unusedDeviceName } from '@haft/backend-custom-device/internal';
import { invalidArgument } from '@haft/core/internal';
import { type Context, checkContext, defaultContext } from '../execution/contexts.js';
import { outsideTrace } from '../execution/state.js';
import { requireOptions } from '../support/checks.js';
import { describe } from '../values/from-values.js';

/** The options that `loggingDevice` and `numericsDevice` share. */
export interface CustomDeviceOptions {
  /** Where the ops really run, which may be another custom device. The default is the default context. */
  readonly context?: Context;
  /** The full name. The default is the first one of its type that is free. */
  readonly name?: string;
}

/** The options of `loggingDevice`. */
export interface LoggingDeviceOptions extends CustomDeviceOptions {
  /** Told of each op after it has run or failed. The default prints the line. */
  readonly log?: (line: string, op: LoggedOp) => void;
}

/** The options of `numericsDevice`. */
export interface NumericsDeviceOptions extends CustomDeviceOptions {
  /** Stops only at NaN, for a program that masks with -Infinity. The default is false. */
  readonly allowInfinity?: boolean;
}

export function registerReadyMade(
  op: string,
  type: string,
  { context = defaultContext(), name }: CustomDeviceOptions,
  create: (context: Context) => CustomDevice,
): DevicePlacement {
  checkContext(context, op);
  const placement = registerCustomDevice(context, name ?? unusedDeviceName(context, type), create(context));
  placement.executors = [context];
  return placement;
}

/** A device that reports each op, with the dtypes and shapes of its inputs and outputs. A jitted function is one op. */
export function loggingDevice(options: LoggingDeviceOptions = {}): DevicePlacement {
  requireOptions(options, 'loggingDevice');
  const { log = (line): void => console.log(line) } = options;
  if (typeof log !== 'function') throw invalidArgument(`loggingDevice: log must be a function, not ${describe(log)}.`);
  return registerReadyMade('loggingDevice', 'LOG', options, (context) =>
    createLoggingDevice(context, (line, op) => outsideTrace(() => log(line, op))),
  );
}

/**
 * A device that throws INVALID_ARGUMENT at the first op that gives a NaN or an infinity, or leaves one in a variable.
 * The message names the op and the line that ran it. A jitted function runs op by op here.
 */
export function numericsDevice(options: NumericsDeviceOptions = {}): DevicePlacement {
  requireOptions(options, 'numericsDevice');
  return registerReadyMade('numericsDevice', 'NUMERICS', options, (context) =>
    createNumericsDevice(context, options.allowInfinity ?? false),
  );
}
