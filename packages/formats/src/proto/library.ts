// Loads the protobuf library at first use, which keeps importing Haft cheap, and describes the schema to it.

import { createRequire } from 'node:module';
import type { DescMessage, MessageInitShape, Registry } from '@bufbuild/protobuf';
import type { DescriptorProtoSchema, FieldDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import { type MessageName, SCHEMA } from './messages.js';
import type { Field, Fields, Scalars } from './schema.js';

interface Modules {
  '@bufbuild/protobuf': typeof import('@bufbuild/protobuf');
  '@bufbuild/protobuf/txtpb': typeof import('@bufbuild/protobuf/txtpb');
  '@bufbuild/protobuf/wire': typeof import('@bufbuild/protobuf/wire');
  '@bufbuild/protobuf/wkt': typeof import('@bufbuild/protobuf/wkt');
}

const modules: Partial<Modules> = {};

export function load<Name extends keyof Modules>(name: Name): Modules[Name] {
  modules[name] ??= createRequire(import.meta.url)(name);
  return modules[name] as Modules[Name];
}

/** The numbers that descriptor.proto gives to types and labels. */
const SCALAR_TYPES: Readonly<Record<keyof Scalars, number>> = {
  double: 1,
  float: 2,
  int64: 3,
  uint64: 4,
  int32: 5,
  fixed32: 7,
  bool: 8,
  string: 9,
  bytes: 12,
  uint32: 13,
};
const [MESSAGE_TYPE, ENUM_TYPE] = [11, 14];
const [SINGLE, REPEATED] = [1, 3];

const PACKAGE = 'tensorflow';

/** The text parser skips reserved names and refuses other unknown ones, so every name counts as reserved. */
class EveryName extends Array<string> {
  override includes(): boolean {
    return true;
  }
}

function fullName(name: string): string {
  return name.includes('.') ? name : `${PACKAGE}.${name}`;
}

function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

type FieldDescriptor = MessageInitShape<typeof FieldDescriptorProtoSchema>;

function describeField(name: string, [number, declared]: Field, oneofIndex?: number): FieldDescriptor {
  const type = declared.replace('[]', '');
  const field = { name: snakeCase(name), jsonName: name, number, oneofIndex };
  const label = type === declared ? SINGLE : REPEATED;
  if (type in SCALAR_TYPES) return { ...field, label, type: SCALAR_TYPES[type as keyof Scalars] };
  return { ...field, label, type: type in SCHEMA.enums ? ENUM_TYPE : MESSAGE_TYPE, typeName: `.${fullName(type)}` };
}

function describeMessage([name, fields]: [string, Fields]): MessageInitShape<typeof DescriptorProtoSchema> {
  const field: FieldDescriptor[] = [];
  const oneofDecl: { name: string }[] = [];
  for (const [key, entry] of Object.entries(fields)) {
    if ('oneOf' in entry) {
      const index = oneofDecl.push({ name: snakeCase(key) }) - 1;
      field.push(...Object.entries(entry.oneOf).map(([option, each]) => describeField(option, each, index)));
    } else {
      field.push(describeField(key, entry));
    }
  }
  return { name, field, oneofDecl };
}

function buildRegistry(): Registry {
  const { create, createFileRegistry } = load('@bufbuild/protobuf');
  const { AnySchema, FileDescriptorProtoSchema } = load('@bufbuild/protobuf/wkt');
  const file = create(FileDescriptorProtoSchema, {
    name: 'haft.proto',
    package: PACKAGE,
    syntax: 'proto3',
    dependency: [AnySchema.file.proto.name],
    enumType: Object.entries(SCHEMA.enums).map(([name, values]) => ({
      name,
      value: Object.entries(values).map(([name, number]) => ({ name, number })),
    })),
    messageType: Object.entries<Fields>(SCHEMA.messages)
      .filter(([name]) => name !== AnySchema.typeName)
      .map(describeMessage),
  });
  for (const message of file.messageType) message.reservedName = new EveryName();
  return createFileRegistry(file, () => AnySchema.file.proto);
}

let built: Registry | undefined;

export function registry(): Registry {
  built ??= buildRegistry();
  return built;
}

export function descriptorOf(name: MessageName): DescMessage {
  return registry().getMessage(fullName(name)) as DescMessage;
}
