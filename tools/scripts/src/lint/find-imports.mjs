import ts from 'typescript';

/**
 * Every module that a source file names: in imports, re-exports, import types, `import()` and `require()`.
 * @param {string} fileName
 * @param {string} text
 * @returns {{ specifier: string, line: number }[]}
 */
export function findImports(fileName, text) {
  const source = ts.createSourceFile(fileName, text, ts.ScriptTarget.Latest);
  return [...specifiersUnder(source)].map((literal) => ({
    specifier: literal.text,
    line: source.getLineAndCharacterOfPosition(literal.getStart(source)).line + 1,
  }));
}

/**
 * @param {ts.Node} node
 * @returns {Generator<ts.StringLiteralLike>}
 */
function* specifiersUnder(node) {
  const specifier = specifierOf(node);
  if (specifier && ts.isStringLiteralLike(specifier)) yield specifier;

  /** @type {ts.Node[]} */
  const children = [];
  node.forEachChild((child) => {
    children.push(child);
  });
  for (const child of children) yield* specifiersUnder(child);
}

/**
 * @param {ts.Node} node
 * @returns {ts.Node | undefined}
 */
function specifierOf(node) {
  if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) return node.moduleSpecifier;
  if (ts.isImportTypeNode(node) && ts.isLiteralTypeNode(node.argument)) return node.argument.literal;
  if (ts.isCallExpression(node) && loadsModule(node.expression)) return node.arguments[0];
  return undefined;
}

/**
 * @param {ts.Expression} callee
 * @returns {boolean} Whether it is `import`, `require` or `createRequire(…)`.
 */
function loadsModule(callee) {
  if (ts.isCallExpression(callee))
    return ts.isIdentifier(callee.expression) && callee.expression.text === 'createRequire';
  return callee.kind === ts.SyntaxKind.ImportKeyword || (ts.isIdentifier(callee) && callee.text === 'require');
}
