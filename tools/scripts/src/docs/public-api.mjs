// Reads what each package exports, with signatures and doc comments, from the source.

import { existsSync } from 'node:fs';
import { basename, join, relative, sep } from 'node:path';
import ts from 'typescript';
import { ROOT } from '../support/paths.mjs';
import { readWorkspace } from '../support/workspace.mjs';
import { membersOf, signatureOf } from './signatures.mjs';

/**
 * @typedef {object} Entry An export, or a member of one.
 * @property {string} name
 * @property {'function' | 'constant' | 'class' | 'type' | 'group' | 'member'} kind
 * @property {string[]} signatures One for each overload.
 * @property {string} comment
 * @property {string} home The folder of the package that declares it.
 * @property {Entry[]} members
 */

/** @typedef {{ name: string, folder: string, description: string, entries: Entry[] }} PackageApi */

/**
 * @param {ts.Node} node
 * @returns {string}
 */
function commentOn(node) {
  const comment = ts.getJSDocCommentsAndTags(node).filter(ts.isJSDoc).at(-1)?.comment;
  return (ts.getTextOfJSDocComment(comment) ?? '').replace(/\s+/g, ' ').trim();
}

/**
 * A group, such as `linalg`, is a file, which its first lines describe.
 * @param {ts.SourceFile} file
 * @returns {string}
 */
function openingCommentOf({ text }) {
  return (/^(\/\/ .*\n)+/.exec(text)?.[0] ?? '').replace(/(^|\n)\/\/ /g, ' ').trim();
}

/**
 * @param {ts.Declaration} declaration
 * @returns {Entry['kind']}
 */
function kindOf(declaration) {
  if (ts.isSourceFile(declaration)) return 'group';
  if (ts.isFunctionDeclaration(declaration)) return 'function';
  if (ts.isClassDeclaration(declaration)) return 'class';
  return ts.isVariableDeclaration(declaration) ? 'constant' : 'type';
}

/**
 * @param {ts.TypeChecker} checker
 * @param {ts.Symbol} exported
 * @param {string} prefix The name of its group and a dot, if it is in one.
 * @returns {Entry}
 */
function entryOf(checker, exported, prefix) {
  const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
  const declarations = withoutImplementation(symbol.declarations ?? []);
  const [first] = declarations;
  const name = prefix + exported.name;
  const kind = kindOf(first);
  const home = relative(ROOT, first.getSourceFile().fileName).split(sep)[1];
  if (kind === 'group') {
    const comment = openingCommentOf(first.getSourceFile());
    return { name, kind, home, comment, signatures: [], members: entriesOf(checker, symbol, `${name}.`) };
  }
  const members = withoutImplementation(declarations.flatMap(membersOf)).map((member) => ({
    name: nameOf(member) ?? '',
    kind: /** @type {const} */ ('member'),
    home,
    comment: commentOn(member),
    signatures: [signatureOf(checker, member)],
    members: [],
  }));
  const signatures = declarations.map((declaration) => signatureOf(checker, declaration, name));
  return { name, kind, home, comment: declarations.map(commentOn).filter(Boolean).join(' '), signatures, members };
}

/**
 * Callers see a function's overloads, and not the signature that implements them.
 * @template {ts.NamedDeclaration} T
 * @param {T[]} declarations
 * @returns {T[]}
 */
function withoutImplementation(declarations) {
  const overloaded = new Set(
    declarations.filter((each) => ts.isFunctionLike(each) && !('body' in each && each.body)).map(nameOf),
  );
  return declarations.filter((each) => !('body' in each && each.body && overloaded.has(nameOf(each))));
}

/**
 * @param {ts.NamedDeclaration} declaration
 * @returns {string | undefined}
 */
function nameOf(declaration) {
  return declaration.name?.getText();
}

/**
 * @param {ts.TypeChecker} checker
 * @param {ts.Symbol} module
 * @param {string} prefix
 * @returns {Entry[]} In the order of their names.
 */
function entriesOf(checker, module, prefix) {
  const entries = checker.getExportsOfModule(module).map((symbol) => entryOf(checker, symbol, prefix));
  return entries.sort((a, b) => a.name.localeCompare(b.name, 'en'));
}

/**
 * The main entry point of every package that has one.
 * @returns {PackageApi[]}
 */
export function readPublicApi() {
  const packages = readWorkspace()
    .map((member) => ({ ...member, index: join(member.folder, 'src', 'index.ts') }))
    .filter(({ group, index }) => group === 'packages' && existsSync(index));
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.json'), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent({ ...config, include: [] }, ts.sys, ROOT);
  const program = ts.createProgram(
    packages.map(({ index }) => index),
    { ...options, types: [] },
  );
  const checker = program.getTypeChecker();
  return packages.map(({ folder, manifest, index }) => {
    const module = checker.getSymbolAtLocation(/** @type {ts.SourceFile} */ (program.getSourceFile(index)));
    return {
      name: manifest.name,
      folder: basename(folder),
      description: manifest.description ?? '',
      entries: module ? entriesOf(checker, module, '') : [],
    };
  });
}
