// Which workspace package may use which.

/** @import { WorkspacePackage } from '../support/workspace.mjs' */

/** A package may use only those in the rows above its own. */
const PACKAGE_ORDER = [
  ['@haft/core'],
  ['@haft/compiler'],
  ['@haft/ops', '@haft/device-kit'],
  ['@haft/backend-graph'],
  ['@haft/backend-eager'],
  ['@haft/backend-tfrt'],
  ['@haft/backend-custom-device'],
  ['@haft/backend-cpu', '@haft/backend-cuda'],
  ['@haft/tensor'],
  ['@haft/backend-mlir'],
  ['@haft/formats'],
  ['@haft/data', '@haft/nn'],
  ['@haft/distributed'],
  ['haft'],
  ['@haft/c-api'],
];

const DEVICES = ['@haft/backend-cpu', '@haft/backend-cuda'];
const OPEN_TO_DEVICES = ['@haft/core', '@haft/compiler'];
const OPT_IN = ['@haft/backend-cuda', '@haft/backend-mlir', '@haft/distributed', '@haft/c-api'];

/**
 * @param {string} name
 * @returns {number} -1 if the package has no place in the order.
 */
export function rowOf(name) {
  return PACKAGE_ORDER.findIndex((row) => row.includes(name));
}

/**
 * Says why one package may not use another, or gives undefined if it may.
 * @param {WorkspacePackage} user
 * @param {WorkspacePackage} used
 * @returns {string | undefined}
 */
export function orderViolation(user, used) {
  const [userName, usedName] = [user.manifest.name, used.manifest.name];
  if (user.group === 'tools' || (user.group === 'examples' && usedName === '@haft/example-support')) return undefined;
  if (used.group !== 'packages') return `${usedName} is in ${used.group}/, which only tools may use`;
  if (user.group === 'examples') return undefined;
  if (DEVICES.includes(userName) && !OPEN_TO_DEVICES.includes(usedName)) {
    return `a device uses only ${OPEN_TO_DEVICES.join(' and ')}`;
  }
  const isOptional =
    user.manifest.peerDependenciesMeta?.[usedName]?.optional && !user.manifest.dependencies?.[usedName];
  if (userName === 'haft' && OPT_IN.includes(usedName) && !isOptional) {
    return `${usedName} is opt-in, so it can only be an optional peer`;
  }
  if (rowOf(usedName) >= rowOf(userName)) return `${usedName} is not above ${userName} in the package order`;
  return undefined;
}
