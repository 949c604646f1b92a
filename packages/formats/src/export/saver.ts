// The nodes through which a session, as in TensorFlow Serving, restores and saves the variables.

import type { HostTensor } from '@haft/core';
import type { Init, Proto } from '../proto/index.js';
import type { CapturedVariable } from './captures.js';
import { attrProto, type NodeList } from './nodes.js';
import { checkpointKey } from './object-graph.js';

const CHECKPOINT_V2 = 2;

function strings(texts: readonly string[]): HostTensor {
  return { dtype: 'string', shape: [texts.length], data: texts.map((text) => Buffer.from(text)) };
}

/** `handles` has the node of each variable. */
export function addSaver(
  list: NodeList,
  variables: readonly CapturedVariable[],
  handles: readonly string[],
): Init<Proto<'SaverDef'>> {
  const prefix = list.placeholder('save/filename', 'string', []);
  const keys = list.constant('save/keys', strings(variables.map(checkpointKey)));
  const slices = list.constant('save/slices', strings(variables.map(() => '')));
  const types = variables.map(({ type }) => type.dtype);
  const dtypes = attrProto('list(type)', types);
  const dtypeAt = (index: number): Parameters<NodeList['add']>[3] => ({ dtype: attrProto('type', types[index]) });

  const restored = list.add('save/RestoreV2', 'RestoreV2', [prefix, keys, slices], { dtypes });
  const assignments = handles.map((handle, index) =>
    list.add('save/Assign', 'AssignVariableOp', [handle, `${restored}:${index}`], dtypeAt(index)),
  );
  const values = handles.map((handle, index) => list.add('save/Read', 'ReadVariableOp', [handle], dtypeAt(index)));
  const saved = list.add('save/SaveV2', 'SaveV2', [prefix, keys, slices, ...values], { dtypes });
  const done = list.add('save/done', 'Identity', [prefix, `^${saved}`], { T: attrProto('type', 'string') });
  return {
    filenameTensorName: `${prefix}:0`,
    saveTensorName: `${done}:0`,
    restoreOpName: list.after('save/restore_all', assignments),
    version: CHECKPOINT_V2,
  };
}
