// Finds the line of the user's program that is running.

/** Haft's packages, where they are installed. */
const INSTALLED = /node_modules[\\/](@haft[\\/][^\\/]+|haft)[\\/]dist[\\/]/;
/** A frame's place, as in `at f (file:///a.js:1:2)` or `at /a.js:1:2`. */
const PLACE = /^\s+at (?:.*? \()?(?:async )?(.+:\d+:\d+)\)?$/;

function pathOf(place: string): string {
  return place.startsWith('file://') ? decodeURIComponent(place.slice('file://'.length)) : place;
}

/** In a checkout the packages lie side by side, and a source map may name their source. */
function isSibling(path: string): boolean {
  const packages = pathOf(new URL('../../..', import.meta.url).href);
  return path.startsWith(packages) && /^[^/]+\/(dist|src)\//.test(path.slice(packages.length));
}

function wholeStack(): string {
  const limit = Error.stackTraceLimit;
  // This does nothing, rather than throw, where built-in objects are frozen.
  Reflect.set(Error, 'stackTraceLimit', Number.POSITIVE_INFINITY);
  const { stack = '' } = new Error();
  Reflect.set(Error, 'stackTraceLimit', limit);
  return String(stack);
}

/** The innermost frame outside Haft and Node, as `path:line:column`. */
export function callerLine(): string | undefined {
  return wholeStack()
    .split('\n')
    .flatMap((frame) => PLACE.exec(frame)?.[1] ?? [])
    .map(pathOf)
    .find((path) => !path.startsWith('node:') && !INSTALLED.test(path) && !isSibling(path));
}
