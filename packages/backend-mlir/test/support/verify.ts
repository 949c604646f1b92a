// Reads a module's text as far as a test can without XLA, which `npm run test:interop` has run it.

const TYPE = /tensor<(?:complex<\w+>|[^<>])+>/g;

function typesIn(text: string) {
  return text.match(TYPE) ?? [];
}

/** The types of the arguments and results of `main`. */
export function signatureOf(module: string) {
  const [args, results] = module.split('\n')[1].split(') -> (');
  return { args: typesIn(args), results: typesIn(results) };
}

/** Throws unless each value is defined once, before its uses and around them, and has the type that they state. */
export function verify(module: string) {
  const scopes = [new Map<string, string>()];
  /** The first lines of the ops whose regions are open. */
  const open: string[] = [];
  const define = (name, type) => {
    if (scopes.some((scope) => scope.has(name))) throw new Error(`${name} is defined twice.`);
    scopes.at(-1).set(name, type);
  };
  const finish = (head: string, tail: string) => {
    const [, result, count, operands] = /^(?:(%\d+)(?::(\d+))? = )?"[\w.]+"\(([^)]*)\)/.exec(head);
    const [stated, produced] = tail.slice(tail.lastIndexOf(': (')).split(' -> ').map(typesIn);
    const actual = (operands.match(/%[\w#]+/g) ?? []).map((name) =>
      scopes.findLast((each) => each.has(name))?.get(name),
    );
    if (actual.join() !== stated.join()) throw new Error(`The operands of ${head} are ${actual}, not ${stated}.`);
    for (const [index, type] of produced.entries()) define(count ? `${result}#${index}` : result, type);
  };
  for (const line of module.split('\n').map((each) => each.trim())) {
    if (line.startsWith('func.func') || line.startsWith('^bb0')) {
      for (const [, name, type] of line.matchAll(new RegExp(`(%\\w+): (${TYPE.source})`, 'g'))) define(name, type);
    } else if (line.endsWith('({')) {
      open.push(line);
      scopes.push(new Map());
    } else if (line === '}, {') {
      scopes.at(-1).clear();
    } else if (line.startsWith('})')) {
      scopes.pop();
      finish(open.pop(), line);
    } else if (/^[%"]/.test(line)) {
      finish(line, line);
    }
  }
}

/** A tensor's type as MLIR spells it. */
export function typeOf({ dtype, shape }) {
  const named = { bool: 'i1', complex64: 'complex<f32>', complex128: 'complex<f64>' };
  return `tensor<${[...shape, named[dtype] ?? dtype.replace('int', 'i').replace('float', 'f')].join('x')}>`;
}
