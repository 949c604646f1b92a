// Writes a declaration on one line, as its users see it: without bodies, default values or private members.

import ts from 'typescript';

const printer = ts.createPrinter({ removeComments: true });
const SHOWN_MODIFIERS = new Set(['abstract', 'protected', 'static']);

/**
 * @param {ts.Node} node
 * @returns {string}
 */
function textOf(node) {
  const text = printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile());
  // A type that the source reaches through a namespace import is exported under its own name.
  return text
    .replace(/\s+/g, ' ')
    .replace(/; }/g, ' }')
    .replace(/(?<=\[) | (?=\])/g, '')
    .replace(/\b[a-z]+\.(?=[A-Z])/g, '');
}

/**
 * @param {ts.TypeChecker} checker
 * @param {ts.Declaration & { type?: ts.TypeNode }} declaration
 * @returns {string}
 */
function typeOf(checker, declaration) {
  if (declaration.type) return textOf(declaration.type);
  const flags = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.UseSingleQuotesForStringLiteralType;
  return checker.typeToString(checker.getTypeAtLocation(declaration), undefined, flags).replace(/; }/g, ' }');
}

/**
 * @param {{ typeParameters?: ts.NodeArray<ts.TypeParameterDeclaration> }} declaration
 * @returns {string}
 */
function typeParametersOf({ typeParameters }) {
  return typeParameters ? `<${typeParameters.map(textOf).join(', ')}>` : '';
}

/**
 * @param {ts.TypeChecker} checker
 * @param {ts.ParameterDeclaration} parameter
 * @returns {string}
 */
function parameterOf(checker, parameter) {
  const { name, dotDotDotToken, questionToken, initializer } = parameter;
  const shown = ts.isIdentifier(name) ? name.text : ts.isObjectBindingPattern(name) ? 'options' : 'values';
  return `${dotDotDotToken ? '...' : ''}${shown}${questionToken || initializer ? '?' : ''}: ${typeOf(checker, parameter)}`;
}

/**
 * @param {ts.Declaration} declaration
 * @returns {string}
 */
function modifiersOf(declaration) {
  const modifiers = ts.canHaveModifiers(declaration) ? (ts.getModifiers(declaration) ?? []) : [];
  const words = modifiers.map((modifier) => modifier.getText()).filter((word) => SHOWN_MODIFIERS.has(word));
  return words.map((word) => `${word} `).join('');
}

/**
 * @param {ts.TypeChecker} checker
 * @param {ts.NamedDeclaration} declaration
 * @param {string} [name] The name that it is exported under.
 * @returns {string}
 */
export function signatureOf(checker, declaration, name = declaration.name?.getText() ?? '') {
  const start = modifiersOf(declaration);
  if (ts.isClassDeclaration(declaration) || ts.isInterfaceDeclaration(declaration)) {
    const keyword = ts.isClassDeclaration(declaration) ? 'class' : 'interface';
    const heritage = (declaration.heritageClauses ?? []).map((clause) => ` ${textOf(clause).trim()}`).join('');
    return `${start}${keyword} ${name}${typeParametersOf(declaration)}${heritage}`;
  }
  if (ts.isTypeAliasDeclaration(declaration)) {
    return `type ${name}${typeParametersOf(declaration)} = ${textOf(declaration.type)}`;
  }
  const label = `${start}${name}${'questionToken' in declaration && declaration.questionToken ? '?' : ''}`;
  if (ts.isIndexSignatureDeclaration(declaration)) return textOf(declaration).replace(/;$/, '');
  if (!ts.isFunctionLike(declaration) || ts.isGetAccessor(declaration)) {
    return `${label}: ${typeOf(checker, declaration)}`;
  }
  const parameters = declaration.parameters.map((parameter) => parameterOf(checker, parameter)).join(', ');
  if (ts.isConstructorDeclaration(declaration)) return `${start}constructor(${parameters})`;
  if (ts.isSetAccessor(declaration)) return `set ${label}(${parameters})`;
  return `${label}${typeParametersOf(declaration)}(${parameters})${declaration.type ? `: ${textOf(declaration.type)}` : ''}`;
}

/**
 * The members of a class or an interface that code outside it can use, but for those that a symbol names.
 * @param {ts.Declaration} declaration
 * @returns {ts.NamedDeclaration[]}
 */
export function membersOf(declaration) {
  if (!ts.isClassDeclaration(declaration) && !ts.isInterfaceDeclaration(declaration)) return [];
  /** @type {ts.NamedDeclaration[]} */
  const members = [...declaration.members].flatMap((member) => [
    member,
    ...(ts.isConstructorDeclaration(member)
      ? member.parameters.filter((parameter) => ts.isParameterPropertyDeclaration(parameter, member))
      : []),
  ]);
  return members.filter(
    (member) =>
      !ts.isClassStaticBlockDeclaration(member) &&
      !(member.name && (ts.isPrivateIdentifier(member.name) || ts.isComputedPropertyName(member.name))) &&
      !ts.getJSDocTags(member).some(({ tagName }) => tagName.text === 'internal') &&
      !(ts.getCombinedModifierFlags(member) & ts.ModifierFlags.Private),
  );
}
