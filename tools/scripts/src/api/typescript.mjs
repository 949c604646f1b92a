// What each entry point promises, from its built declarations: its exports, and every type that those mention.

import { basename, join, relative, sep } from 'node:path';
import ts from 'typescript';
import { ROOT } from '../support/paths.mjs';
import { readWorkspace } from '../support/workspace.mjs';

/** @typedef {{ specifier: string, folder: string, file: string }} EntryPoint */
/** @typedef {Map<string, ts.Symbol>} Exports By name, which in a namespace has a dot. */

const printer = ts.createPrinter({ removeComments: true });

/** @returns {EntryPoint[]} */
function publicEntryPoints() {
  return readWorkspace()
    .filter(({ group }) => group === 'packages')
    .flatMap(({ folder, manifest }) =>
      Object.entries(manifest.exports ?? {}).flatMap(([subpath, target]) => {
        if (subpath === './internal' || typeof target === 'string') return [];
        const file = join(folder, target.default.replace(/\.js$/, '.d.ts'));
        return [{ specifier: manifest.name + subpath.slice(1), folder: basename(folder), file }];
      }),
    );
}

/**
 * @param {ts.TypeChecker} checker
 * @param {ts.Symbol} symbol
 * @returns {ts.Symbol}
 */
function resolve(checker, symbol) {
  return symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

/**
 * @param {ts.TypeChecker} checker
 * @param {ts.Symbol} module
 * @returns {Exports}
 */
function exportsOf(checker, module, prefix = '') {
  const entries = checker.getExportsOfModule(module).flatMap((exported) => {
    const symbol = resolve(checker, exported);
    const name = prefix + exported.name;
    if (symbol.declarations?.some(ts.isSourceFile)) return [...exportsOf(checker, symbol, `${name}.`)];
    return [/** @type {const} */ ([name, symbol])];
  });
  return new Map(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/**
 * @param {ts.Symbol} symbol
 * @returns {string | undefined} The folder of the package that declares it, if that is one of Haft's.
 */
function homeOf(symbol) {
  const path = relative(ROOT, symbol.declarations?.[0]?.getSourceFile().fileName ?? ROOT).split(sep);
  return path[0] === 'packages' ? path[1] : undefined;
}

/**
 * @param {ts.Node} node
 * @returns {boolean}
 */
function isHidden(node) {
  if (!ts.isClassElement(node) && !ts.isTypeElement(node)) return false;
  if (node.name !== undefined && ts.isPrivateIdentifier(node.name)) return true;
  const isPrivate = ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private && !ts.isConstructorDeclaration(node);
  return isPrivate || ts.getJSDocTags(node).some(({ tagName }) => tagName.text === 'internal');
}

/**
 * A symbol's declarations as text, without what only Haft may use.
 * @param {ts.TypeChecker} checker
 * @param {ts.Symbol} symbol
 * @param {Set<ts.Symbol>} mentioned Gains the types and values that the text names.
 * @returns {string}
 */
function declare(checker, symbol, mentioned) {
  /** @type {ts.TransformerFactory<ts.Node>} */
  const prune = (context) => {
    /** @type {ts.Visitor} */
    const visit = (node) => {
      if (isHidden(node)) return undefined;
      // Callers do not see how a parameter is taken apart.
      if (ts.isObjectBindingPattern(node)) return ts.factory.createIdentifier('options');
      const found = ts.isIdentifier(node) ? checker.getSymbolAtLocation(node) : undefined;
      const target = found && resolve(checker, found);
      if (target !== undefined && isTopLevel(target)) mentioned.add(target);
      return ts.visitEachChild(node, visit, context);
    };
    return (node) => ts.visitEachChild(node, visit, context);
  };
  const texts = (symbol.declarations ?? []).map((declaration) => {
    const [pruned] = ts.transform(declaration, [prune]).transformed;
    const text = printer.printNode(ts.EmitHint.Unspecified, pruned, declaration.getSourceFile());
    return ts.isVariableDeclaration(declaration) ? `const ${text};` : text.replace(/^(export )?(declare )?/, '');
  });
  return texts
    .join('\n')
    .replaceAll('    ', '  ')
    .replace(/\[\n[^[\]{}]*\]/g, (tuple) => tuple.replace(/,\n */g, ', ').replace(/\n */g, ''));
}

/**
 * @param {ts.Symbol} symbol
 * @returns {boolean}
 */
function isTopLevel({ declarations: [declaration] = [] }) {
  const statement = declaration && ts.isVariableDeclaration(declaration) ? declaration.parent.parent : declaration;
  return statement?.parent !== undefined && ts.isSourceFile(statement.parent);
}

/**
 * @param {ts.TypeChecker} checker
 * @param {EntryPoint} entry
 * @param {Exports} exports
 * @param {Map<ts.Symbol, string>} owners The entry point whose report declares each symbol.
 * @returns {string}
 */
function render(checker, { specifier }, exports, owners) {
  /** @type {Set<ts.Symbol>} */
  const mentioned = new Set();
  const lines = Array.from(exports, ([name, symbol]) => {
    const owner = owners.get(symbol);
    if (owner !== specifier) return `export { ${name} } from '${owner}';`;
    const text = declare(checker, symbol, mentioned);
    return text.replace(new RegExp(`^(abstract )?(\\w+) ${symbol.name}\\b`, 'gm'), `export $1$2 ${name}`);
  });
  const unexported = [];
  for (const symbol of mentioned) {
    if (owners.has(symbol) || homeOf(symbol) === undefined) continue;
    unexported.push(declare(checker, symbol, mentioned));
  }
  if (unexported.length > 0) lines.push('\n// Not exported, but named above.', ...unexported.sort());
  return `// The public API of '${specifier}'. \`npm run api\` writes this file.\n\n${lines.join('\n')}\n`;
}

/** @returns {Map<string, string>} Each report, by the name of its file. */
export function typeScriptReports() {
  const entries = publicEntryPoints();
  const options = { module: ts.ModuleKind.NodeNext, noLib: true, types: [] };
  const program = ts.createProgram(
    entries.map(({ file }) => file),
    options,
  );
  const checker = program.getTypeChecker();
  const surfaces = entries.map((entry) => {
    const source = program.getSourceFile(entry.file);
    const module = source && checker.getSymbolAtLocation(source);
    if (module === undefined) throw new Error(`${entry.file} has not been built.`);
    return { entry, exports: exportsOf(checker, module) };
  });

  /** @type {Map<ts.Symbol, string>} */
  const owners = new Map();
  for (const { entry, exports } of surfaces) {
    for (const symbol of exports.values()) {
      if (!owners.has(symbol) || homeOf(symbol) === entry.folder) owners.set(symbol, entry.specifier);
    }
  }
  return new Map(
    surfaces.map(({ entry, exports }) => [
      `${entry.specifier.replace('@haft/', '').replaceAll('/', '-')}.txt`,
      render(checker, entry, exports, owners),
    ]),
  );
}
